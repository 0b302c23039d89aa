"""A file as people really save it gives the same result as a clean one, or a message that names the cause."""

import datetime
import gzip
import json
import zipfile
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.ipc
import pytest

import pipeline
from pipeline import InputError
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding, workbook
from tests.helpers import write
from tests.sources.helpers import baskets, features, sheet

CLEAN = "basket,item,qty\n1,thé,1\n1,007,2\n2,NA,1\n2,12E3,1\n2,7,0\n"
BASKETS = {"1": ["007", "thé"], "2": ["12E3", "NA"]}
ROWS = [line.split(",") for line in CLEAN.splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in (",", ";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n", "\n \n")),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        "\ufeff" + CLEAN,
        "\ufeff" + "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
        "sep=~\n" + CLEAN.replace(",", "~"),
        'Sales, by "till"\n\nExported,2024-01-01,by me\n' + CLEAN,
        "\n\nSales report;;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("basket,item,qty", " Basket ,ITEM,\u00a0Qty"),
        CLEAN.replace("qty", "qty,note").replace("007,2", '007,2,"two\nlines, ""quoted"""'),
        CLEAN.replace("2,NA", "basket,item,qty\n2,NA"),
        CLEAN.replace("\n1,", "\n1.0,").replace("thé", " the\u0301\u00a0"),
        "\n".join(",".join([at, *row]) for at, row in zip(["", *"01234"], ROWS, strict=True)),
    ],
)
@pytest.mark.parametrize("name", ["s.csv", "s [1].txt.gz"])
def test_text_files(text, name):
    write("s 1.txt.gz", b"")
    source = write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
    assert baskets(source, where="qty > 0") == BASKETS


def frame():
    return pl.read_csv(CLEAN.encode(), schema_overrides={"basket": pl.Float64, "item": pl.String})


def stream(path):
    with pa.ipc.new_stream(path, frame().to_arrow().schema) as writer:
        writer.write_table(frame().to_arrow())


def database(path):
    with duckdb.connect(path) as connection:
        connection.register("rows", frame())
        connection.execute('CREATE SCHEMA till; CREATE TABLE till."Sales 2024" AS FROM rows')


@pytest.mark.parametrize(
    ("name", "save", "options"),
    [
        ("s.parquet", lambda path: frame().write_parquet(path), {}),
        ("s.parquet", lambda path: frame().cast(pl.String).write_parquet(path), {}),
        ("s.jsonl", lambda path: frame().write_ndjson(path), {}),
        ("s.arrow", lambda path: frame().write_ipc(path), {}),
        ("s.arrows", stream, {}),
        ("s.xlsx", lambda path: sheet([["Report"], [], ROWS[0], *frame().rows()], Notes=[["read me"]]), {}),
        ("s.db", database, {"table": "till.sales 2024"}),
        ("s.db", database, {"query": 'FROM till."Sales 2024";'}),
        ("s.csv", lambda path: write(path, CLEAN.encode("utf-16")), {"encoding": "utf-16"}),
        (
            "s.csv",
            lambda path: write(path, "basket,item,qty\n" + CLEAN.replace(",", "~")),
            {"skip_rows": 1, "delimiter": "~"},
        ),
        (
            "s.csv",
            lambda path: write(path, CLEAN.replace("item", "code")),
            {"query": "SELECT basket, code AS item, qty FROM source WHERE basket < 5 -- all"},
        ),
    ],
)
def test_formats(name, save, options):
    save(name)
    assert baskets(name, where="qty > 0", **options) == BASKETS


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: rows,
        lambda rows: rows.lazy(),
        lambda rows: rows.with_columns(pl.col("item").cast(pl.Categorical)),
        lambda rows: rows.to_pandas(),
        lambda rows: rows.to_pandas().set_index("basket"),
        lambda rows: rows.to_arrow(),
        lambda rows: rows.to_arrow().to_reader(),
        lambda rows: rows.cast(pl.String).to_arrow().to_reader(),
        lambda rows: duckdb.connect().from_arrow(rows.to_arrow()),
    ],
)
@pytest.mark.parametrize("options", [{"where": "qty > 0"}, {"query": "FROM source WHERE qty > 0"}])
def test_frames(convert, options):
    assert baskets(convert(frame()), **options) == BASKETS


def test_a_pandas_column_of_mixed_types():
    rows = pd.DataFrame({"basket": [1] * 5000 + [None, 1], "item": [7] * 5000 + ["x", "007"]})
    assert baskets(rows) == {"1": ["007", "7"]}


def test_a_folder_of_unlike_files():
    write("d/a.csv", "basket,item,qty\n1,thé,1\n")
    write("d/2024/b.csv.gz", gzip.compress(b"QTY;Item;basket;note\n2;007;1;x\n0;7;2;y\n"))
    write("d/c.csv", "basket,item,qty\n")
    write("d/empty.csv", "")
    write("d/README.txt", "About these files")
    write("d/~$open.xlsx", "lock")
    frame().slice(2, 1).write_parquet("d/e.parquet")
    write("d/f.jsonl", json.dumps({"item": "12E3", "basket": 2, "qty": "1"}))
    assert baskets("d", where="qty > 0") == BASKETS
    assert baskets(["d/*.csv", "d/**/*.gz", "d/a.csv"], where="qty > 0") == {"1": BASKETS["1"]}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_that_lacks_a_column_is_named(kind):
    for name, rows in (("a", frame()), ("b", frame().drop("item"))):
        getattr(rows, f"write_{kind}")(f"{name}.{kind}")
    with pytest.raises(InputError, match=rf"b\.{kind} has no column 'item'"):
        baskets(f"*.{kind}")


def test_odd_items_late_in_a_file_stay_as_typed():
    source = write("s.csv", "basket,item\n" + "1,7\n" * 100_000 + "1,007\n1,12E3\n1,12000\n01,7.0\n")
    assert baskets(source) == {"1": ["007", "12000", "12E3", "7"], "01": ["7.0"]}


@pytest.mark.parametrize(
    "where",
    ["basket NOT LIKE 'C%' AND qty > 0", "basket <> 'C1' AND item <> '7'", "basket BETWEEN 1 AND 2 AND qty IN (1, 2)"],
)
def test_where_sees_a_column_as_it_is_used(where):
    assert baskets(write("s.csv", CLEAN), where=where) == BASKETS


def test_composite_keys():
    source = write("s.csv", "till,no,item\na,1,tea\na,1.0,jam\nb,1,tea\n,1,oil\n")
    result = pipeline.rules(source, basket="till,no", item="item")
    assert sorted(result.transactions.drop("item_ids").rows()) == [("a|1", "a", "1"), ("b|1", "b", "1")]
    assert result.runs["rows_skipped"][0] == 1


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("l.csv", "tea,jam,oil\ntea,,\njam,,\n", [["jam", "oil", "tea"], ["tea"], ["jam"]]),
        ("l.csv", "tea\njam\ntea,jam", [["tea"], ["jam"], ["jam", "tea"]]),
        ("l.csv", '\ufefftea; "milk; 1,5%"\r\n\r\n;\r\njam;tea\r\n', [["milk; 1,5%", "tea"], ["jam", "tea"]]),
        ("l.csv", "\ufeff007,7,12E3,12000\n", [["007", "12000", "12E3", "7"]]),
        ("l.dat", "1 2  3 \r\n2\r\n", [["1", "2", "3"], ["2"]]),
        ("l.jsonl", '{"items": ["tea", 7]}\n{"items": []}\n', [["7", "tea"], []]),
    ],
)
def test_list_layout(name, text, expected):
    assert baskets(write(name, text), layout="list") == {str(at): items for at, items in enumerate(expected, 1)}


@pytest.mark.parametrize("cells", [[["a", "b"], ["a", None]], ["a,b", "a"], ["a; b", "a"], ["['a', 'b']", '["a"]']])
def test_list_columns(cells):
    assert baskets(pl.DataFrame({"id": [7, 8], "bought": cells}), layout="list", basket="id", item="bought") == {
        "7": ["a", "b"],
        "8": ["a"],
    }


def test_list_columns_of_floats():
    assert baskets(pl.DataFrame({"x": [[1.0, 2.5]]}), layout="list") == {"1": ["1", "2.5"]}


@pytest.mark.parametrize(
    "text",
    [
        "tea,jam\n3,0\n0,2\n1,1\n0,0\n",
        "tea;jam\n0,5;-1\nNA;yes\nTRUE;x\nno;0.0e+01\n",
        ",tea,jam\n0,True,False\n1,False,True\n2,True,True\n3,False,False\n",
    ],
)
def test_onehot_layout(text):
    assert baskets(write("o.csv", text), layout="onehot") == {"1": ["tea"], "2": ["jam"], "3": ["jam", "tea"], "4": []}


def test_a_wide_onehot_table():
    width = 3000
    text = ",".join(map(str, range(width))) + "\n" + "1," + "0," * (width - 2) + "1\n"
    assert baskets(write("o.csv", text), layout="onehot") == {"1": ["0", str(width - 1)]}


def test_attributes_layout():
    source = write("a.csv", "id,plan,lines,churn\nx,gold,2.0,yes\ny,,01,no\n")
    expected = {"x": ["churn=yes", "lines=2", "plan=gold"], "y": ["churn=no", "lines=01"]}
    assert baskets(source, layout="attributes", basket="id", where="lines > 0") == expected


@pytest.mark.parametrize(
    ("text", "options", "hint"),
    [
        ("tea,jam\ntea,oil\n", {}, "needs --basket, --item.*The columns are: tea, jam.*--layout list"),
        ("basket,item\n1,tea\n1,jam\n2,oil,x\n", {}, "line 4: 3 cells, but the header has 2"),
        ("order_id,tea\n1,1\n2,0\n3,1\n", {"layout": "onehot"}, "--basket order_id"),
        ("plan,churn\ngold,yes\n", {"layout": "onehot"}, "Column plan, row 1.*--layout attributes"),
        ("1,2\n3,4\n", {"layout": "attributes"}, "no header"),
    ],
)
def test_the_wrong_layout_is_refused_with_a_hint(text, options, hint):
    with pytest.raises(InputError, match=hint):
        pipeline.rules(write("s.csv", text), **options)


@pytest.mark.parametrize(
    ("text", "layout"), [("tea,jam\ntea\ntea,jam,oil\n", "list"), ("tea,jam,oil\n1,1,0\n1,0,0\n1,1,1\n", "onehot")]
)
def test_a_layout_that_is_plain_to_see_is_found(text, layout):
    mined = pipeline.rules(write("s.csv", text))
    assert f"Found: --layout {layout}" in repr(mined)
    assert dict(mined.items.select("item", "count").rows()) == {"tea": 3, "jam": 2, "oil": 1}


@pytest.mark.parametrize(
    ("cells", "expected", "options"),
    [
        (["2,50", "1.234,5", "7"], [2.5, 1234.5, 7], {}),
        (["1,234.5", "2,000"], [1234.5, 2000], {}),
        (["$540.0", "-$3.25", "($1.50)"], [540, -3.25, -1.5], {}),
        (["1 234,50 €", "5\u00a0000 EUR", "\u22122,5", "3,0-"], [1234.5, 5000, -2.5, -3], {}),
        (["£1,234,567", "£12"], [1234567, 12], {}),
        (["1'234.5", "1,23,456"], [1234.5, 123456], {}),
        (["1e3", "1.5E+2", ".5", "007", "+2"], [1000, 150, 0.5, 7, 2], {}),
        (["0,125", "1,250"], [0.125, 1.25], {}),
        (["1,234"], [1234], {"decimal": "."}),
        (["1,234"], [1.234], {"decimal": ","}),
        (["1.234"], [1234], {"decimal": ","}),
    ],
)
def test_numbers(cells, expected, options):
    source = write("n.csv", "id;spend\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells)))
    assert features(source, id="id", **options) == [[each] for each in expected]


def test_three_decimals_in_a_comma_separated_file_are_no_thousands():
    assert features(write("n.csv", "x,y\n1.234,2\n")) == [[1.234, 2]]


@pytest.mark.parametrize("text", ['x\n"1,234"\n5\n', "x;y\n1.234;2\n", 'x,y\n1.234,"2,5"\n'])
def test_ambiguous_numbers_are_refused(text):
    with pytest.raises(InputError, match=r"Column x, row 1.*--decimal"):
        features(write("n.csv", text))


def test_mixed_decimal_marks_are_refused():
    with pytest.raises(InputError, match=r"row 2: '2,5' has a decimal comma, but '1\.5'"):
        features(write("n.csv", "x;y\n1.5;1\n2,5;1\n"))


def recency(cells, **options):
    rows = [["c", "d", "m"], *([f"c{at}", cell, 1] for at, cell in enumerate(cells))]
    source = (
        write("d.csv", "".join(";".join(map(str, row)) + "\n" for row in rows))
        if isinstance(cells[0], str)
        else sheet(rows)
    )
    result = pipeline.customers(source, customer="c", basket="c", date="d", amount="m", as_of="2024-04-30", **options)
    assert baskets(source, basket="c", item="m", where="d >= '2024-04-10'", **options).keys() == {"c1"}
    return result.customers["recency"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-04-03", "2024-04-25T12:30:00-01:00"],
        ["2024/4/3 08:00", "2024.04.25"],
        ["03/04/2024", "25/04/2024 08:26"],
        ["4/3/24 1:05 PM", "4/25/24"],
        ["3.4.2024", "25.4.2024"],
        ["3-Apr-24", "Thursday, April 25th, 2024"],
        ["03 APR 2024", "Apr 25, 2024 10:00"],
        ["20240403", "20240425"],
        ["45385", "45407.5"],
        [datetime.date(2024, 4, 3), datetime.datetime(2024, 4, 25, 9)],
    ],
)
def test_dates(cells):
    assert recency(cells) == [27, 5]


def test_ambiguous_dates_are_refused():
    with pytest.raises(InputError, match=r"'03/04/2024'.*--date-format"):
        recency(["03/04/2024", "11/04/2024"])
    assert recency(["03/04/2024 09:00", "11/04/2024"], date_format="%d/%m/%Y") == [27, 19]
    with pytest.raises(InputError, match="row 3: 'soon'"):
        recency(["03/04/2024", "25/04/2024", "soon"])


@pytest.mark.parametrize(
    "cells",
    [["03/04/2024", "25/04/2024"], [20240403, 20240425], [datetime.date(2024, 4, 3), datetime.date(2024, 4, 25)]],
)
def test_dates_in_frames(cells):
    rows = pl.DataFrame({"c": ["a", "b"], "d": cells})
    assert pipeline.customers(rows, customer="c", basket="c", date="d", amount="1").customers["recency"].to_list() == [
        22,
        0,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n",
        "Our customers\n\nx,y\n1,2\n",
        "Our customers,,\n,x,y\nann,1,2\n",
        "x,,y,\n1,note,2,\n",
        "Unnamed: 0,x,y\n0,1,2\n",
        "Title, with a comma\nx;y\n1;2,0\n",
    ],
)
def test_the_header_is_found_with_no_column_named(text):
    assert features(write("p.csv", text)) == [[1, 2]]


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "x\n2,50\n3,10\n", "x,y\nann,1,2\nbo,3,4\n"])
def test_a_row_of_data_is_never_taken_for_the_header(text):
    with pytest.raises(InputError, match=r"no header|line 2: \d cells"):
        features(write("p.csv", text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"basket,item,note\n" + b"1,tea,x\n" * 9000 + b"2,tea,th\xe9\n", r"s\.csv, line 9,002: not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*--encoding"),
        ('basket,item\n1,tea\n2,"jam\n3,oil\n', r"s\.csv, line 3: a quote"),
        ('basket,item\n1,"tea\n2,jam\n3,"oil"\n', "line 2: a quote"),
        ('basket,"item\n1,tea\n', "line 1: a quote"),
        ('basket,item\n1,"a\nb"\n2,jam,extra\n', r"s\.csv, line 4: 3 cells, but the header has 2"),
        ("basket,item,qty\n1,tea,1\n2,ja", r"s\.csv, line 3:.*cut off"),
        ("basket,item,ITEM\n1,a,b\n", "Two columns are called"),
        ("basket,itme\n1,a\n", "no column 'item'. Did you mean 'itme'"),
        ("basket,item\n1,a\nTotal,\n", "row of totals"),
        ("basket,item\n", "no rows"),
        ("", "no rows"),
        (b"PK\x03\x04", "zip archive"),
        (",".join(["basket", "item", *map(str, range(20_000))]), "the limit is 20,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named(content, message):
    with pytest.raises(InputError, match=message):
        baskets(write("s.csv", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv.gz", gzip.compress(CLEAN.encode() * 999, mtime=0)[:-30], "not a whole gzip"),
        (
            "s.csv.gz",
            gzip.compress(b"basket,item\n" + b"".join(b"%d,a\n" % at for at in range(99_999)), mtime=0)[:-3000],
            "not a whole gzip",
        ),
        ("s.parquet", b"PAR1 cut off", r"s\.parquet"),
        ("s.arrow", b"ARROW1 cut off", "not a readable Arrow"),
        ("s.xlsx", b"text", "not a readable workbook"),
        ("s.jsonl", b'{"basket": 1, "item": "a"}\n\n{"basket": 2, "it', r"s\.jsonl, line 3"),
        ("s.csv", b"basket,item\n1," + b"x" * decoding.MAX_LINE, "line 2: longer than the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_broken_files(name, content, message):
    with pytest.raises(InputError, match=message):
        baskets(write(name, content))


def test_windows_1252():
    source = write("s.csv", "basket,item\n1,thé\n1,5€\n".encode("cp1252"))
    assert baskets(source, encoding="cp1252") == {"1": ["5€", "thé"]}


@pytest.mark.parametrize(
    ("content", "encoding", "line"),
    [
        (b"basket,item\n1,tea\n2,\x81\n", "cp1252", 3),
        ("basket,item\n1,tea\n".encode("utf-16") + b"\x00\xd8a\x00", "utf-16", 3),
        (CLEAN.encode("utf-16-le"), "utf-16", 1),
    ],
)
def test_bytes_that_are_not_in_the_given_encoding(content, encoding, line):
    with pytest.raises(InputError, match=f"line {line}: not {encoding} text"):
        baskets(write("s.csv", content), encoding=encoding)


def test_workbook_cells_and_sheets():
    rows = [["basket", "item"], [536365.0, 22697], ["536365", "85123A"], [536365, "007"], [536365, 1.5]]
    source = sheet(rows, Later=[["basket", "item"], [1, True]])
    assert baskets(source, sheet="1") == {"536365": ["007", "1.5", "22697", "85123A"]}
    assert baskets(source, sheet="later") == {"1": ["true"]}
    with pytest.raises(InputError, match=r"Sheet, Later.*--sheet"):
        baskets(source)


def test_numbered_headings_above_a_list_are_no_basket():
    rows = [["Item 1", "Item 2"], ["tea"], ["tea", "jam"]]
    for source in (write("s.csv", "\n".join(map(",".join, rows))), sheet(rows)):
        assert pipeline.rules(source, layout="list").items["item", "support"].rows() == [("tea", 1), ("jam", 0.5)]
    assert len(pipeline.rules(write("s.csv", "item1,item2\nitem3\n"), layout="list").transactions) == 2


def test_a_sheet_that_starts_further_in_keeps_its_places():
    source = sheet([[None], [None, None, "basket", None], [None, None, 1, "tea"]])
    assert baskets(source, item="column3") == {"1": ["tea"]}


def test_oversized_workbooks_are_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z900000"] = "basket", 1
    book.save("long.xlsx")
    with pytest.raises(InputError, match="Raise --memory-limit"):
        baskets("long.xlsx", memory_limit="1GB")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "basket", 1
    book.save("far.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        baskets("far.xlsx")
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**7)
    with pytest.raises(InputError, match="unpacks to 10 MB"):
        workbook.check_size(Path("big.xlsx"), DataFile(Path("big.xlsx")), memory=10**9, max_bytes=10**6)


def test_real_exports(public):
    folder, retail = public / "exports", {"basket": "InvoiceNo", "item": "StockCode"}
    assert len(baskets(folder / "online_retail_part.xlsx", **retail, returns="keep")) == 13_199
    with pytest.raises(InputError, match=r"line 38,250.*--encoding"):
        baskets(folder / "online_retail_truncated.csv", **retail)
    with pytest.raises(InputError, match="cut off"):
        baskets(folder / "online_retail_truncated.csv", **retail, encoding="cp1252")
    with pytest.raises(InputError, match="--encoding"):
        features(folder / "wholesale_trailing_commas.csv")
    rows = features(folder / "wholesale_trailing_commas.csv", encoding="cp1252")
    assert (len(rows), len(rows[0])) == (440, 8)


def test_names_and_items_are_never_taken_for_sql():
    odd = 'it\'s "x"; $name --'
    rows = pl.DataFrame({odd: [1, 1], "i$tem": [odd, "$baskets"], "g'": [odd, odd]})
    rows.write_csv("it's.csv")
    result = pipeline.rules(
        "it's.csv", basket=[odd], item="i$tem", by=["g'"], min_count=1, antecedent=odd, db="o'db.duckdb"
    )
    assert result.rules.select("g'", "antecedent", "consequent").rows() == [(odd, [odd], ["$baskets"])]
    for option in ("where", "amount"):
        with pytest.raises(InputError, match=f"--{option}"):
            pipeline.rules(rows, basket=[odd], item="i$tem", **{option: "1); DROP TABLE x; SELECT (1"})
