"""The database of jobs and feedback: SQLite or PostgreSQL, through SQLModel."""
