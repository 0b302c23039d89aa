"""Requests go to the server that the user named, with their keys, for the objects that they named."""

import json
import os
from pathlib import Path

import pyarrow.fs
import pytest
from botocore.httpsession import URLLib3Session
from deltalake import write_deltalake

import pipeline
from pipeline import InputError, aws
from pipeline.sources.files import paths
from pipeline.sources.lakehouse import delta
from tests.helpers import process, write
from tests.servers import KEY, SECRET
from tests.warehouse.mock_s3 import mocked, objects_of
from tests.warehouse.test_delta import clone
from tests.warehouse.test_s3 import counts
from tests.warehouse.test_tables import iceberg, month

TEA, JAM = b"basket,item\n1,tea\n", b"basket,item\n2,jam\n"
MONTH = dict(month(1).unique(["basket", "item"])["item"].value_counts().rows())
KEYS = f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
NOWHERE = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """These tests take away the endpoint of all the others, so a client for any other host fails before it is made."""

    def guard(owner, name, address_in):
        real = getattr(owner, name)

        def guarded(*arguments, **options):
            assert str(address_in(*arguments, **options)).startswith("http://127.0.0.1:")
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, guarded)

    guard(pyarrow.fs, "S3FileSystem", lambda **options: options.get("endpoint_override"))
    guard(delta, "DeltaTable", lambda _, storage_options: storage_options["AWS_ENDPOINT_URL"])
    guard(URLLib3Session, "send", lambda _, request: request.url)


@pytest.fixture
def mock(monkeypatch):
    with mocked() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.address)
        yield server


@pytest.fixture
def sources(mock):
    """Each kind of source, all of the same rows."""
    write_deltalake("d", month(1).to_arrow())
    iceberg(str(Path("i").absolute())).append(month(1))
    mock.objects |= {"f/s.csv": month(1).write_csv().encode(), **objects_of("d", "d"), **objects_of("i", "i")}
    return ["s3://shop/f/s.csv", "s3://shop/d", "s3://shop/i"]


def configure(monkeypatch, config="", credentials="", **variables):
    """AWS's files and variables, in place of those of the other tests."""
    for each in ("ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION"):
        monkeypatch.delenv(f"AWS_{each}", raising=False)
    files = {"CONFIG_FILE": write("config", config), "SHARED_CREDENTIALS_FILE": write("keys", credentials)}
    for each, value in ({name: path.absolute() for name, path in files.items()} | variables).items():
        monkeypatch.setenv(f"AWS_{each}", str(value))


SETTINGS = {
    "the default profile": {"config": "[default]\nendpoint_url = {at}\n", "credentials": f"[default]\n{KEYS}"},
    "a named profile": {
        "config": f"[default]\nendpoint_url = {NOWHERE}\n[profile till]\nendpoint_url = {{at}}/\n{KEYS}",
        "PROFILE": "till",
    },
    "the file of keys": {"credentials": f"[till]\nendpoint_url = {{at}}\n{KEYS}", "DEFAULT_PROFILE": "till"},
    "a section of services": {
        "config": f"[default]\n{KEYS}endpoint_url = {NOWHERE}\nservices = own\n"
        "[services own]\ns3 =\n  endpoint_url = {at}\n"
    },
    "the plugin's place": {"config": f"[default]\n{KEYS}s3 =\n  endpoint_url = {{at}}\n"},
    "variables before files": {
        "config": f"[default]\nendpoint_url = {NOWHERE}\n{KEYS}",
        "ENDPOINT_URL_S3": "{at}",
        "ENDPOINT_URL": NOWHERE,
        "ENDPOINT": NOWHERE,
    },
    "deltalake's variable": {"config": f"[default]\n{KEYS}", "ENDPOINT": "{at}", "PROFILE": ""},
    "keys from a program": {"config": "[default]\nendpoint_url = {at}\ncredential_process = cat issued.json\n"},
}


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_wherever_the_server_and_the_keys_are_set(settings, mock, monkeypatch):
    write("issued.json", json.dumps({"Version": 1, "AccessKeyId": KEY, "SecretAccessKey": SECRET}))
    write_deltalake("d", month(1).to_arrow())
    mock.objects |= objects_of("d", "d")
    configure(monkeypatch, **{each: text.format(at=mock.address) for each, text in settings.items()})
    assert counts("s3://shop/d") == MONTH  # Both clients take part.
    assert set(mock.signers) == {KEY}


@pytest.mark.xdist_group("s3")
def test_an_export_goes_to_the_profiles_server(bucket, s3_server, monkeypatch):
    configure(monkeypatch, f"[profile till]\nendpoint_url = {s3_server}\n{KEYS}", PROFILE="till")
    counts(write("s.csv", TEA), db="r.duckdb")
    pipeline.export(db="r.duckdb", to=bucket, tables=["items"], format="csv")
    assert b"tea" in bucket.get(json.loads(bucket.get("latest.json"))["tables"]["items"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"PROFILE": "missing"}, "missing"),
        ({"config": "[default]\nservices = own\n"}, "services own"),
        ({"config": "[default]\ns3 =\nendpoint_url = x\n"}, "indented"),
        ({"config": f"aws_secret_access_key = {SECRET}"}, "config"),
        ({"ENDPOINT_URL": NOWHERE, "ACCESS_KEY_ID": KEY}, "AWS_SECRET_ACCESS_KEY"),
        ({"ENDPOINT_URL": f"http://{KEY}:{SECRET}@127.0.0.1:9"}, "is no address"),
        ({"config": f"[default]\nendpoint_url = {NOWHERE}\ncredential_process = false\n"}, "custom-process"),
    ],
)
def test_broken_settings_are_refused(settings, message, basketry, monkeypatch):
    configure(monkeypatch, **settings)
    said = basketry("rules", "s3://shop/s.csv", "--basket", "basket", "--item", "item", status=2).err
    assert message in said and SECRET not in said


def test_amazon_is_meant_only_if_no_server_is_named(monkeypatch):
    for more, expected in [("", NOWHERE), ("ignore_configured_endpoint_urls = true", None)]:
        configure(monkeypatch, f"[default]\n{KEYS}endpoint_url = {NOWHERE}\n{more}")
        assert aws.settings().endpoint == expected


def test_with_keys_at_hand_no_metadata_service_is_asked(sources, mock, monkeypatch):
    """In a new process, since a client learns only once where that service is."""
    steps = (f'[[step]]\ncommand = "rules"\nsource = "{each}"\nbasket = "basket"\nitem = "item"\n' for each in sources)
    with mocked() as service:
        services = {"EC2_METADATA_SERVICE_ENDPOINT": service.address, "METADATA_ENDPOINT": service.address}
        configure(monkeypatch, credentials=f"[default]\n{KEYS}", ENDPOINT_URL=mock.address, **services)
        environment = {name: value for name, value in os.environ.items() if name != "AWS_EC2_METADATA_DISABLED"}
        finished = process("run", write("job.toml", "".join(steps)), env=environment)
    assert finished.returncode == 0, finished.stderr
    assert service.signers == [] and set(mock.signers) == {KEY}


def test_a_bucket_in_another_region_or_a_public_one(sources, mock, monkeypatch):
    mock.region = "eu-north-1"
    assert [counts(each) for each in sources] == [MONTH] * 3
    configure(monkeypatch, ENDPOINT_URL=mock.address)
    mock.signers.clear()
    assert [counts(each) for each in sources] == [MONTH] * 3
    assert set(mock.signers) == {None}


def test_a_shallow_clone_in_the_same_bucket(mock):
    clone("s3://shop/original")
    mock.objects |= objects_of("t", "t") | objects_of("original", "original")
    assert counts("s3://shop/t") == counts("s3://shop/t", incremental=True, db="r.duckdb") == MONTH


def test_keys_that_may_only_get_objects(sources, mock):
    mock.region, mock.may_list, mock.objects["deep/in/b[1].csv"] = "eu-north-1", False, TEA
    version = max(each for each in mock.objects if each.endswith(".metadata.json"))
    assert counts(sources[0]) == counts(f"s3://shop/{version}") == MONTH
    assert counts("s3://shop/deep/in/b[1].csv", incremental=True, db="r.duckdb") == {"tea": 1}
    with pytest.raises(InputError, match="refused access"):
        counts("s3://shop/f")


@pytest.mark.parametrize(("name", "twin"), [("br[1]", "br1"), ("b*", "bb"), ("a?b#c", "a"), ("a%20+é", "a +é")])
def test_a_name_is_taken_as_it_is_before_it_is_a_glob(name, twin, mock):
    write_deltalake("d", month(1).to_arrow())
    mock.objects |= {f"{name}/s.csv": TEA, f"{twin}/s.csv": JAM, **objects_of("d", f"t/{name}")}
    assert counts(f"s3://shop/{name}") == {"tea": 1}
    assert counts(f"s3://shop/t/{name}") == counts(f"s3://shop/t/{name}", incremental=True, db="r.duckdb") == MONTH
    assert paths.would_read(f"s3://shop/{name}", f"s3://shop/{name}/out.csv")


def test_an_object_with_the_name_of_a_folder(sources, mock, basketry):
    mock.objects |= dict.fromkeys(["z", "z/", "z/y", "d", "d/_delta_log", "i", "i/metadata"], b"")
    mock.objects |= {"z/y/s.csv": TEA, "both": JAM, "both/s.csv": TEA}
    assert counts("s3://shop/z") == counts("s3://shop/z/*/*.csv") == counts("s3://shop/both/") == {"tea": 1}
    assert counts("s3://shop/both") == {"jam": 1}
    assert counts("s3://shop/d") == counts("s3://shop/i") == MONTH
    assert "Left out" not in basketry("rules", "s3://shop/z", "--basket", "basket", "--item", "item").err


@pytest.mark.parametrize("key", ["z//s.csv", "z/y//s.parquet", "z/./s.csv", "z/../s.csv", "z/t.csv/"])
def test_a_key_that_no_disk_could_hold_is_refused(key, mock):
    mock.objects |= {key: JAM, "z/s.csv": TEA}
    for source in {key, "z", "z/**"} - {"z/t.csv/"}:
        with pytest.raises(InputError, match="rename it"):
            counts(f"s3://shop/{source}")
