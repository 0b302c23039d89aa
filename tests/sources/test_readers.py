"""The reader is chosen once, and a local run loads nothing that only Spark needs."""

import re
import subprocess
import sys
from pathlib import Path

import pipeline.sources
from tests.helpers import write

TEST_OF_ENGINE = re.compile(
    r"\b(isinstance|issubclass|type)\(.*\b(Spark|DuckDB)\b|\bcase (Spark|DuckDB)\(|\bis (not )?[\w.]*\.local\b"
)


def test_one_file_asks_which_engine_it_has():
    package = Path(pipeline.sources.__file__).parent
    asking = [file for file in package.rglob("*.py") if TEST_OF_ENGINE.search(file.read_text(encoding="utf-8"))]
    assert asking == [package / "reader.py"]


def test_a_local_run_loads_neither_pyspark_nor_sqlglot():
    write("s.csv", "basket,item,day\n1,tea,2024-03-01\n1,jam,2024-03-01\n")
    run = "import sys, pipeline; pipeline.rules('s.csv', basket='basket', item='item', date='day'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", run], capture_output=True, text=True, check=True).stdout.split()
    assert "pipeline.sources.readers.local" in loaded
    assert not {"pyspark", "sqlglot"} & set(loaded)
