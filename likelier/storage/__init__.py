"""The SQL store: rows of studies, trials and analyses, on SQLite or PostgreSQL. It knows no statistics."""
