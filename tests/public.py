"""Public data sets, which tests and benchmarks read in place. docs/benchmarks.md lists them."""

import os
from pathlib import Path

DATA = Path(os.environ.get("BASKETRY_DATA", Path(__file__).parents[2] / "shared" / "data"))
