"""A finished result as one SQLite file, and the queries that pages, REST and the report make of it."""
