"""Each kind of file, frame and database, as rows."""
