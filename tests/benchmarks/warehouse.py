"""The same rules from a Delta table and from an S3 server on this machine, beside a local Parquet file."""

import os
from unittest import mock

import pyarrow.fs
import pyarrow.parquet as pq

import pipeline
from tests import servers
from tests.benchmarks import datasets
from tests.benchmarks.measure import BUILD, race, ratios
from tests.benchmarks.mining import DB, rules_command

HEADER = ("Workload", "basketry", "Beside it", "Time", "Memory", "Rules")


def beside_parquet(source):
    commands = {"other": rules_command(source, "0.0002"), "local": rules_command(datasets.journey_times(24), "0.0002")}
    counts = set()

    def before(_):
        if DB.exists():
            counts.add(pipeline.sql("SELECT count(*) FROM rules", db=DB).item())
            DB.unlink()

    DB.unlink(missing_ok=True)
    other, local = race(commands, before=before).values()
    before("")
    assert not other.failure and len(counts) == 1, (other, counts)
    return other, f"{local} (local Parquet)", *ratios(other, local), f"{counts.pop():,}"


def delta():
    from deltalake import write_deltalake

    if not (table := BUILD / "cj_x24_delta").exists():
        write_deltalake(table, pq.read_table(datasets.journey_times(24)))
    return beside_parquet(table)


def s3():
    if not servers.WEED:
        raise datasets.MissingDataError("needs SeaweedFS, as weed on the PATH or in build/seaweedfs")
    with servers.seaweed() as endpoint, mock.patch.dict(os.environ, servers.s3_environment(endpoint)):
        files = servers.s3_files(endpoint)
        pyarrow.fs.copy_files(str(datasets.journey_times(24)), "shop/sales.parquet", destination_filesystem=files)
        return beside_parquet("s3://shop/sales.parquet")


WORKLOADS = {"cj24-delta": delta, "cj24-s3": s3}
