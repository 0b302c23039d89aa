"""Running commands. Python programs call `functions`, which uses `runner` and `job_runner` as the command line does."""
