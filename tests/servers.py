"""A PostgreSQL server on loopback, and a local Spark session."""

import importlib.util
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.helpers import SALES, needs

HAS_SPARK = importlib.util.find_spec("pyspark") and shutil.which("java")


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    needs(HAS_SPARK, 'Java, and PySpark from pip install ".[spark]"')
    from pyspark.sql import SparkSession

    settings = {"spark.sql.shuffle.partitions": 2, "spark.ui.enabled": False, "spark.driver.host": "127.0.0.1"}
    settings |= {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")), "spark.log.level": "OFF"}
    running = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield running
    running.stop()


PASSWORD = "open-sesame"
SETUP = """
    CREATE SCHEMA till;
    CREATE DOMAIN amount AS numeric(10, 2);
    CREATE TABLE "Sales" (
        "Basket" bigint, date date, store text, customer varchar(9), product_id char(6), product text, category text,
        "Quantity" int, price amount
    );
    \\copy "Sales" FROM pstdin CSV HEADER
    CREATE VIEW till.kinds AS
    SELECT
        (12345678901234567890 + i / 2)::numeric(30, 2) AS big, md5((i / 2)::text)::uuid AS key,
        date '2024-01-01' + i / 2 AS day,
        timestamp '2024-01-01 23:30' + i / 2 * interval '1 day' AS moment, (i % 2 + 0.5)::numeric(4, 2) AS item,
        1.25::numeric::money AS paid, ARRAY[i, 9] AS items
    FROM generate_series(0, 3) AS i;
    CREATE TABLE notes (note text);
"""


@pytest.fixture(scope="session")
def server():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    needs(found, "PostgreSQL's server programs")
    programs = Path(found).resolve().parent
    with tempfile.TemporaryDirectory() as folder, socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        # The server refuses to run as root.
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, **owner)
        Path(folder, "password").write_text(PASSWORD)
        run = {"check": True, "cwd": folder, "stdout": subprocess.DEVNULL, **owner}
        subprocess.run(
            [
                programs / "initdb",
                "-N",
                "-D",
                "data",
                "-U",
                "ann",
                "-E",
                "UTF8",
                "--no-locale",
                "-A",
                "scram-sha-256",
                "--pwfile",
                "password",
            ],
            **run,
        )
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c log_statement=all"
        subprocess.run([programs / "pg_ctl", "-D", "data", "-l", "log", "-o", settings, "start"], **run)
        try:
            url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
            Path(folder, "setup.sql").write_text(SETUP)
            subprocess.run(
                [programs / "psql", url, "-v", "ON_ERROR_STOP=1", "-f", "setup.sql"], input=SALES.read_bytes(), **run
            )
            yield url, port, Path(folder, "log")
        finally:
            subprocess.run([programs / "pg_ctl", "-D", "data", "-m", "immediate", "stop"], **run)


@pytest.fixture
def url(server):
    return server[0]


def administer(url, *statements):
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in ("SET client_encoding = 'UTF8'", *statements):
            cursor.execute(statement)
