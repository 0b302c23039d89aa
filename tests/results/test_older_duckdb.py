"""Any DuckDB from 1.0 up reads every table and view of a results file."""

import json
import os
import subprocess
import sys

import pytest

import pipeline
from tests.helpers import ROOT, SALES, needs, write

# .ci/run installs each into build/duckdb.
VERSIONS = ("1.0.0", "1.4.0", "1.5.6")
# Every row and comment, with fractions cut to nine digits.
DUMP = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
entries = "SELECT schema_name, table_name, comment FROM duckdb_tables() UNION ALL " \\
    "SELECT schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal"
found = {}
for schema, table, comment in connection.execute(entries).fetchall():
    rows = connection.execute(f"FROM {schema}.{table}").fetchall()
    cells = ([f"{it:.9g}" if isinstance(it, float) else str(it) for it in row] for row in rows)
    found[f"{schema}.{table}"] = [comment, sorted(cells)]
print(json.dumps([duckdb.__version__, found]))
"""


def dumped(db, library=""):
    environment = os.environ | {"PYTHONPATH": str(library)}
    return json.loads(subprocess.check_output([sys.executable, "-c", DUMP, db], env=environment, cwd=db.parent))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A database with every kind of view, and what it holds."""
    db = tmp_path_factory.mktemp("results") / "shop.duckdb"
    lines = {"basket": "basket", "item": "product", "date": "date", "db": db}
    pipeline.rules(SALES, **lines, max_length=3)
    pipeline.rules(SALES, **lines, max_length=2, by="store", name="stores")
    for as_of in ("2025-11-30", "2025-12-31"):  # A customer's basket lies in the pieces of both nights.
        options = {"basket": "customer", "by": "store", "as_of": as_of, "incremental": True, "name": "nights"}
        pipeline.rules(SALES, **lines | options, customer="customer", store="store", max_length=1)
    pipeline.affinities(SALES, **lines, by="store", name="stores")
    pipeline.sequences(SALES, **lines, customer="customer", by="store", max_length=3, name="stores")
    pipeline.segment(SALES, basket="basket", customer="customer", date="date", amount="price", k=3, db=db)
    regions = write(db.parent / "regions.csv", "store,region\nHarbour,coast\n")
    roles = {"basket": "basket,store", "store": "store", "customer": "customer", "amount": "price", "keep": "category"}
    for as_of in ("2025-11-30", "2025-12-31"):
        pipeline.load(SALES, **lines | roles, lookup=regions, as_of=as_of)
    return db, dumped(db)[1]


@pytest.mark.xdist_group("older duckdb")
@pytest.mark.parametrize("version", VERSIONS)
def test_an_older_duckdb_reads_the_same_rows(results, version):
    library = ROOT / "build" / "duckdb" / version
    needs(library.is_dir(), f"DuckDB {version}, from pip install --target build/duckdb/{version} duckdb=={version}")
    db, expected = results
    assert dumped(db, library) == [version, expected]
