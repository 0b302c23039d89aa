"""Which files are the data: none dropped unnamed, none doubled, none mixed."""

import bz2
import gzip
import lzma
import os
import zipfile
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pipeline
from pipeline import BasketryError, InputError
from pipeline.sales import items as gathering
from tests.helpers import write
from tests.sources.helpers import baskets, features, sheet

COLUMNS = {"basket": "basket", "item": "item"}


def sale(key):
    return f"basket,item\n{key},tea\n{key},jam\n".encode()


def parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


@pytest.fixture(params=["duckdb", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def mine(request):
    if request.param == "spark":
        request.getfixturevalue("session")
    return lambda source, **options: pipeline.rules(source, engine=request.param, max_length=1, **COLUMNS | options)


def test_a_folder_of_every_kind_of_file(mine):
    write("d/jan.csv", sale(1))
    write("d/feb.csv.zst", pa.compress(sale(2), "zstd", asbytes=True))
    write("d/mar.csv.bz2", bz2.compress(sale(3)))
    with zipfile.ZipFile("d/apr.csv.zip", "w") as archive:
        for member, content in {"apr.csv": sale(4), "more/b.csv": sale(5), "__MACOSX/._apr.csv": b"\0"}.items():
            archive.writestr(member, content)
    write("d/may.txt", sale(6))
    write("d/_2023/_dec.csv", sale(7))
    write("d/_2023/nov.csv", sale(12))
    write("elsewhere/jun.CSV.xz", lzma.compress(sale(8)))
    Path("d/linked").symlink_to("../elsewhere")
    Path("d/loop").symlink_to(".")
    write("d/000000_0", sale(9))
    write("d/unpacked.csv.gz", sale(10))
    write("d/packed.csv", gzip.compress(sale(11)))
    Path("d/latest.csv").symlink_to("jan.csv")
    left = {"README": "Sales", "about.txt": "The basket, and the item.", "empty.csv": "", "blank.csv": "\n"}
    left |= {"plot.png": "x", "jan.csv.bak": sale(1), ".old/a.csv": sale(1), "_SUCCESS": "", "info.json": '{"rows": 2}'}
    for name, content in left.items():
        write(f"d/{name}", content)
    result = mine("d")
    assert result.items["count"].to_list() == [12, 12]
    assert all(name.partition("/")[0] in " ".join(result.notices) for name in (*left, "latest.csv"))


@pytest.mark.parametrize(
    "source", ["out", "out/**/*.parquet", "out/*", ["out/a.parquet", "out/_temporary/0/b.parquet"]]
)
def test_uncommitted_rows_are_never_read(mine, source):
    parquet("out/a.parquet", basket=[1], item=["tea"])
    parquet("out/_temporary/0/b.parquet", basket=[2], item=["jam"])
    result = mine(source)
    assert result.items["item"].to_list() == ["tea"]
    assert "_temporary" in result.notices[0]


@pytest.mark.parametrize("source", ["lake", "lake/t", "lake/t/data/*.parquet", "lake/t/data/a.parquet"])
@pytest.mark.parametrize(
    ("mark", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
)
def test_a_table_format_is_never_read_as_plain_files(source, mark, name):
    parquet("lake/t/data/a.parquet", basket=[1], item=["tea"])
    write(f"lake/t/{mark}", "{}")
    with pytest.raises(InputError, match=name):
        baskets(source)


@pytest.mark.xdist_group("spark")
def test_a_table_format_that_only_the_cluster_can_see(session):
    from pipeline.engines.spark import Spark
    from pipeline.sources.formats.spark import refuse_table_format

    parquet("t/a.parquet", basket=[1], item=["tea"])
    engine = Spark(session, pipeline.rules([["a"]], layout="list")._workspace.engine, None)
    refuse_table_format(engine, Path("t").absolute().as_uri())
    write("t/_delta_log/0.json", "{}")
    with pytest.raises(InputError, match="Delta"):
        refuse_table_format(engine, Path("t").absolute().as_uri())


@pytest.mark.parametrize(
    ("name", "content", "message"), [("b.orc", b"ORC\n", "ORC"), ("b.csv.7z", b"x", "does not read")]
)
def test_data_that_cannot_be_read_is_not_passed_over(name, content, message):
    write("d/a.csv", sale(1))
    write(f"d/{name}", content)
    with pytest.raises(InputError, match=rf"{name} is.*{message}"):
        baskets("d")


JANUARY = "basket,item,price\n1,tea,2.50\n1,jam,1\n2,tea,2.50\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("jan (1).csv", JANUARY),
        ("jan.csv.gz", gzip.compress(JANUARY.encode(), mtime=0)),
        ("sorted.csv", "price;item;basket\r\n1;jam;1\r\n2.5;tea;2\r\n2.5;tea;1\r\n"),
    ],
)
def test_the_same_rows_twice_are_refused(mine, name, content):
    write("d/jan.csv", JANUARY)
    write("d/feb.csv", "basket,item,price\n3,tea,2.50\n3,jam,1\n4,tea,2.50\n")
    write(f"d/{name}", content)
    with pytest.raises(InputError, match="the same rows") as refusal:
        mine("d")
    assert "d/jan.csv " in str(refusal.value) and name in str(refusal.value)


def test_copies_in_other_formats_and_layouts():
    pl.read_csv(write("d/jan.csv", JANUARY)).write_parquet("d/jan.parquet")
    write("l/a.csv", "tea,jam\ntea\n"), write("l/b.csv", "tea\ntea,jam\n")
    for call in (
        lambda: baskets("d", amount="price"),
        lambda: baskets("d", query="FROM source"),
        lambda: features("d", features="price"),
        lambda: baskets("l", layout="list"),
    ):
        with pytest.raises(InputError, match="the same rows"):
            call()


def test_exports_that_overlap_are_refused_where_sums_would_double():
    for name, keys in (("a", range(20)), ("b", range(15, 40))):
        write(f"d/{name}.csv", "basket,item\n" + "".join(f"{key},tea\n{key},jam\n" for key in keys))
    assert len(baskets("d")) == 40
    with pytest.raises(InputError, match=r"a\.csv and d/b\.csv overlap"):
        baskets("d", amount="1")


def test_receipt_numbers_that_restart(mine):
    for day, items in (("2024-01-01", "ab"), ("2024-01-02", "cd")):
        write(f"d/{day}.csv", "basket,item\n" + "".join(f"{key},{item}\n" for key in (1, 2, 3) for item in items))
    with pytest.raises(InputError, match=r"restart.*--basket filename,basket"):
        mine("d")
    assert mine("d", basket="filename,basket").items["support"].to_list() == [0.5] * 4
    for old, new in (("2024-01-01", "food"), ("2024-01-02", "drink")):
        os.rename(f"d/{old}.csv", f"d/{new}.csv")
    assert "restart" in mine("d").notices[0]
    for old, new in (("food", "part-00000"), ("drink", "part-00001")):
        os.rename(f"d/{old}.csv", f"d/{new}.csv")
    assert not mine("d").notices


def test_only_folders_below_the_one_named_are_partitions(mine):
    parquet("store=old/x/sales.parquet", basket=[1], item=["tea"], store=["new"])
    for source in ("store=old/x", "store=old/x/sales.parquet", "."):
        assert mine(source, by="store").items["store"].to_list() == ["new"]
    parquet("store=old/y/sales.parquet", basket=[1], item=["tea"])
    with pytest.raises(InputError, match="no column 'store'"):
        mine("store=old/y", by="store")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_partitions_stay_as_typed(mine, kind):
    for folder in ("year=2023/store=007", "year=2024/store=7", "year=2024/store=a%20b", "year=2024/store=NULL"):
        Path("d", folder).mkdir(parents=True)
        getattr(pl.DataFrame({"basket": [1], "item": ["tea"]}), f"write_{kind}")(f"d/{folder}/part-0.{kind}")
    found = mine("d", by="store,year", where="year > 2000").items.select("store", "year").rows()
    assert set(found) == {("007", 2023), ("7", 2024), ("a b", 2024), (None, 2024)}


def test_partitions_that_a_condition_rules_out_are_not_read():
    write("d/year=2023/a.csv", b"basket,item\n" + b"1,tea\n" * 300 + b"1,too,many\n")
    write("d/year=2024/a.csv", sale(2))
    assert baskets("d", where="item <> 'jam' AND year + 1 = 2025") == {"2": ["tea"]}
    with pytest.raises(InputError, match="3 cells"):
        baskets("d", where="item <> 'jam' OR year = 2024")


def test_a_source_that_is_replaced_between_two_passes(monkeypatch):
    parquet("s.parquet", basket=[1, 1], item=["tea", "jam"])
    load = gathering.load

    def replacing(path, **values):
        if path.endswith("/item_names"):
            parquet("new.parquet", basket=[1, 2], item=["tea", "oil"])
            os.replace("new.parquet", "s.parquet")
        return load(path, **values)

    monkeypatch.setattr(gathering, "load", replacing)
    with pytest.raises(BasketryError, match=r"s\.parquet changed while") as failure:
        baskets("s.parquet", db="r.duckdb")
    assert failure.value.exit_status == 1 and not Path("r.duckdb").exists()


@pytest.mark.parametrize(
    ("query", "output"),
    [
        ("FROM items", "d/items.csv"),
        ("SELECT 1 AS basket", "d/deeper/../x.parquet"),
        ("FROM 'd/a.csv' LIMIT 1", "d/some.csv"),
        ("FROM 'other.csv' LIMIT 1", "./other.csv"),
        ("FROM read_csv(['o*.csv'])", "out.csv"),
        ("PIVOT 'other.csv' ON item USING count(*)", "other.csv"),
    ],
)
def test_an_export_is_neither_mined_nor_put_over_its_source(basketry, query, output):
    write("d/a.csv", sale(1)), write("other.csv", sale(2)), Path("d/deeper").mkdir()
    baskets("d", db="basketry.duckdb")
    assert "--output" in basketry("sql", query, "--output", output, status=2).err
    assert (len(baskets("d")), Path("other.csv").read_bytes()) == (1, sale(2))
    basketry("sql", "FROM 'other.csv'", "--output", "d/b.parquet")
    assert len(baskets("d")) == 2


@pytest.mark.parametrize("total", ["Total", "Grand Total", "TOTAL:", "Gesamtergebnis", "All"])
@pytest.mark.parametrize(
    "options", [{"id": "name"}, {"id": "name", "where": "x > 0"}, {"features": "x"}, {"query": "SELECT x FROM source"}]
)
def test_a_row_of_totals_in_any_file(total, options):
    write("d/a.csv", f"name,x\nann,1\nbo,2\n{total},3\n")
    write("d/b.csv", "name,x\ncy,4\n")
    with pytest.raises(InputError, match=r"a\.csv.*row of totals"):
        features("d", **options)
    assert features("d", features="x", where=f"name <> '{total}'") == [[1], [2], [4]]
    assert features("d", features="x", where="x <> 3") == [[1], [2], [4]]


def test_a_row_of_totals_that_has_no_name():
    source = write("s.csv", "x,y\n1,2\n3,1\n2,2\n1,4\n7,9\n")
    for call in (features, lambda source: baskets(source, layout="onehot")):
        with pytest.raises(InputError, match="row 5, looks like a row of totals"):
            call(source)
    assert len(features(write("s.csv", "x\n1\n2\n3\n6\n"))) == 4


def test_row_numbers_as_r_writes_them():
    source = write("s.txt", '"basket"\t"item"\n"1"\t7\t"tea"\n"2"\t7\t"jam"\n"3"\t8\t"tea"\n')
    assert baskets(source) == {"7": ["jam", "tea"], "8": ["tea"]}


def test_json_with_an_object_for_each_column():
    with pytest.raises(InputError, match="lines=True"):
        baskets(write("s.json", '{"basket": {"0": 1}, "item": {"0": "tea"}}'))


def test_totals_in_a_workbook_a_frame_and_an_unnamed_column():
    rows = [[None, "x"], ["North", 1], ["North Total", 1], ["Colgate Total", 2]]
    for source in (sheet(rows), pd.DataFrame({"x": [1, 2, 3]}, index=["a", "b", "All"])):
        with pytest.raises(InputError, match=r"'North Total'|'All'"):
            features(source)
    assert len(features(sheet([*rows[:2], rows[3]]))) == 2


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_a_packed_file_that_is_cut_off(pack):
    whole = pack(b"basket,item\n" + b"".join(b"%d,a\n" % at for at in range(99_999)))
    with pytest.raises(InputError, match="is not a whole"):
        baskets(write("s.csv", whole[:-20]))


def test_an_open_document_spreadsheet():
    cells = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>' for cell in row
        )
        + "</table:table-row>"
        for row in (("basket", "item"), (1, "tea"))
    )
    with zipfile.ZipFile("s.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="a">{cells}</table:table></office:document-content>',
        )
    assert baskets("s.ods") == {"1": ["tea"]}
    assert baskets(write("text.xls", sale(1).replace(b",", b"\t"))) == {"1": ["jam", "tea"]}


def test_the_results_database_may_lie_in_the_source_s_folder():
    write("a.csv", sale(1))
    for _ in range(2):
        assert len(baskets(".", db="r.duckdb")) == 1
    assert duckdb.connect("r.duckdb", read_only=True).sql("SELECT paths FROM runs").fetchall() == [([os.getcwd()],)] * 2
