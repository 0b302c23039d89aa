"""A PostgreSQL server and an S3 server on loopback, and a local Spark session."""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import ROOT, SALES, needs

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


KEY, SECRET = "made-up-key", "made-up-secret"
WEED = shutil.which("weed") or shutil.which(ROOT / "build/seaweedfs/bin/weed")


def s3_environment(endpoint):
    keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}
    files = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    return keys | files | {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}


def s3_files(endpoint):
    from pyarrow import fs

    keys = {"access_key": KEY, "secret_key": SECRET, "region": "us-east-1"}
    return fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True, **keys)


@contextmanager
def seaweed():
    """The address of a new S3 server."""
    parts = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as stack:
        spares = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in parts]
        ports = {part: spare.getsockname()[1] for part, spare in zip(parts, spares, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        user = {"name": "shop", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        Path(folder, "users.json").write_text(json.dumps({"identities": [user]}))
        command = [WEED, "server", "-s3", "-ip=127.0.0.1", "-dir=.", "-s3.config=users.json", "-s3.port.iceberg=0"]
        command += ["-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=1000", "-volume.max=99"]
        command += ["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        command += [f"{part}={port}" for part, port in ports.items()]
        running = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", ports["-s3.port"])):
                    break
                time.sleep(0.1)
            s3_files(endpoint := f"http://127.0.0.1:{ports['-s3.port']}").create_dir("shop")
            yield endpoint
        finally:
            running.kill()
            running.wait()


@pytest.fixture(scope="session")
def s3_server():
    needs(WEED, "SeaweedFS, as weed on the PATH or in build/seaweedfs")
    with seaweed() as endpoint:
        yield endpoint


class Bucket(str):
    """The address of an empty folder at the server."""

    def put(self, name, content):
        with self.files.open_output_stream(f"{self[5:]}/{name}", compression=None) as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        return f"{self}/{name}"

    def get(self, name):
        with self.files.open_input_stream(f"{self[5:]}/{name}") as file:
            return file.read()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    folder = Bucket(f"s3://shop/{uuid.uuid4().hex}")
    folder.files = s3_files(s3_server)
    return folder
