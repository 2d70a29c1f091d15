"""Connections, queries, and the one writer for our own SQLite files. The only SQLAlchemy."""
