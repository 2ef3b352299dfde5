"""The App's database: SQLite or PostgreSQL, through SQLModel."""
