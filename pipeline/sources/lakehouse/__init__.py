"""Delta and Iceberg tables. Their libraries say which rows count, and these are streamed into a working table."""
