"""The work of `explore`. `run.py` runs its steps, `plan.py` chooses them, and `job_file.py` writes them down."""
