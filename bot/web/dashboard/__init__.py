"""The dashboard: pages rendered on the server, behind one password."""
