"""`export`: an analysis as flat tables, in PostgreSQL, a folder or S3."""
