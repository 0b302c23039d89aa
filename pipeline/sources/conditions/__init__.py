"""The SQL that users give in options."""
