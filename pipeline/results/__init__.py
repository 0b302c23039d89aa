"""The results database: what its tables are, and how a run's work gets there whole."""
