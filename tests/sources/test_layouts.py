"""Lists and pivots, as pandas, R and spreadsheets save them."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from tests.helpers import write
from tests.sources.helpers import baskets, counts, lists, sheet

TWO = [["jam", "tea"], ["bun", "jam", "tea"]]
LINES = pd.DataFrame(
    {"basket": [11, 12, 12, 13, 14], "item": ["tea", "tea", "jam", "jam", "oil"], "qty": [1, 2, 1, 3, 1]}
)
SOLD = {"tea": 2, "jam": 2, "oil": 1}


@pytest.mark.parametrize("mark", ["1", "x", "TRUE", "2.0", "✓"])
def test_a_pivot_s_blank_cells_are_no_purchases(mark):
    rows = [["tea", "jam"], [mark, None], [mark, mark], [None, mark]]
    text = "".join(",".join(cell or "" for cell in row) + "\n" for row in rows)
    pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet("p.parquet")
    for source in (write("p.csv", text), sheet(rows), "p.parquet"):
        assert counts(source, layout="onehot") == {"tea": 2, "jam": 2}


@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize("values", ["qty", ["qty"]])
@pytest.mark.parametrize("save", ["frame", "csv", "excel"])
def test_the_pivots_of_pandas(margins, values, save):
    source = LINES.pivot_table(index="basket", columns="item", values=values, aggfunc="sum", margins=margins)
    if save != "frame":
        getattr(source, f"to_{save}")(source := "p.csv" if save == "csv" else "p.xlsx")
    result = pipeline.rules(source, layout="onehot", basket="basket")
    assert dict(result.items.select("item", "count").rows()) == SOLD
    assert len(result.transactions) == 4
    assert len(result.notices) == 2 * margins


@pytest.mark.parametrize(
    "source",
    [
        pd.crosstab(LINES["basket"], LINES["item"], margins=True),
        pd.crosstab(LINES["basket"], LINES["item"]).astype(pd.SparseDtype(bool, False)),
        pd.get_dummies(LINES.set_index("basket")["item"]).groupby(level=0).max(),
    ],
)
def test_one_hot_frames_with_no_key_named(source):
    assert counts(source, layout="onehot") == SOLD


def test_a_spreadsheet_s_pivot_table():
    rows = [
        [],
        ["Sum of qty", "Column Labels"],
        ["Row Labels", "jam", "Total", "tea", "(blank)", "Grand Total"],
        [11, None, None, 1, None, 1],
        [12, 1, 2, 2, 1, 6],
        [13, 3, None, None, None, 3],
        ["Grand Total", 4, 2, 3, 1, 10],
    ]
    result = pipeline.rules(sheet(rows), layout="onehot", basket="Row Labels")
    assert result.items.select("item", "count").rows() == [("jam", 2), ("tea", 2), ("Total", 1)]
    assert len(result.transactions) == 3
    assert all("Grand Total" in notice for notice in result.notices)
    with pytest.raises(InputError, match="--basket 'Row Labels'"):
        pipeline.rules("s.xlsx", layout="onehot")


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\ntea,jam,\ntea,bun,jam\n",
        ",0,1,2\n0,tea,jam,\n1,tea,bun,jam\n",
        "V1,V2,V3\ntea,jam,\ntea,bun,jam\n",
        '"","V1","V2","V3"\n"1","tea","jam",NA\n"2","tea","bun","jam"\n',
        '"X1" "X2" "X3"\n"1" "tea" "jam" NA\n"2" "tea" "bun" "jam"\n',
        "_c0,_c1,_c2\ntea,jam,\n_c0,_c1,_c2\ntea,bun,jam\n",
        "Item(s),Item 1,Item 2,Item 3\n2,tea,jam,\n3,tea,bun,jam\n",
        "Datum;Ware 1;Ware 2;Ware 3;Summe\n1.2.24;tea;jam;;2,50\n1.2.24;tea;bun;jam;3\n",
        "TID,Items\nT1,tea,jam\nT2,tea,bun,jam\n",
        "1,tea,jam\n2,tea,bun,jam\n",
        "2,tea,jam\n3,tea,bun,jam\n",
        "2024-01-02,tea,jam\n2024-01-02,tea,bun,jam\n",
        "tea,jam,NA\ntea,bun,jam\n",
        "tea,jam,nan\ntea,bun,jam\n",
        "Till export for May\n\ntea,jam\ntea,bun,jam\n",
        "Baskets,,\nItem 1,Item 2,Item 3\ntea,jam,\ntea,bun,jam\n",
        '"tea,jam"\n"tea,jam,bun"\n',
        '"","x"\n"1","tea,jam"\n"2","tea,jam,bun"\n',
        "basket,item\n7,tea|jam\n9,tea|jam|bun\n",
        'items\n"tea, jam"\n"tea, jam, bun"\n',
        ",0\n0,\"['tea', 'jam']\"\n1,\"['tea', 'jam', 'bun']\"\n",
        "['tea', 'jam']\n['tea', 'jam', 'bun']\n",
        '"items"\n"{tea,jam}"\n"{tea,jam,bun}"\n',
    ],
)
def test_lists_as_they_are_saved(text):
    assert lists(write("l.csv", text)) == TWO


@pytest.mark.parametrize("save", ["frame", "csv", "excel", "parquet"])
@pytest.mark.parametrize("given", [TWO, [[5, 7], [5, 7, 9]], [[0, 1], [0, 1, 2]]])
def test_a_padded_frame(save, given):
    source = pd.DataFrame(given).rename(columns=str)
    if save != "frame":
        getattr(source, f"to_{save}")(source := "l." + save.replace("excel", "xlsx"))
    assert lists(source) == [list(map(str, basket)) for basket in given]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 3\n1 2\n", [["1", "2", "3"], ["1", "2"]]),
        ("1,2,3\n1,2,\n", [["1", "2", "3"], ["1", "2"]]),
        ("a,b\na,b\tc\n", [["a", "b"], ["a", "b\tc"]]),
        ("oil\ntea,jam\ntea\n", [["oil"], ["jam", "tea"], ["tea"]]),
        ("whole milk\ntea,whole milk\n", [["whole milk"], ["tea", "whole milk"]]),
        ("tea,NA\nNA,jam\n", [["NA", "tea"], ["NA", "jam"]]),
        ("7up,tea\n7up,jam\n", [["7up", "tea"], ["7up", "jam"]]),
        ("I1,I2,I5\nI2,I4\nI2,I3\n", [["I1", "I2", "I5"], ["I2", "I4"], ["I2", "I3"]]),
        ("rye bread\nwhole milk\n", [["rye bread"], ["whole milk"]]),
    ],
)
def test_what_only_looks_like_more_than_baskets(text, expected):
    assert lists(write("l.txt", text)) == expected


@pytest.mark.parametrize(
    ("text", "message", "settled", "expected"),
    [
        ("Weekly baskets\ntea,jam\ntea,bun,jam\n", "title.*--skip-rows", {"skip_rows": 1}, TWO),
        ("rye bread\ntea,jam\n", "title.*--skip-rows 0", {"skip_rows": 0}, [["rye bread"], ["jam", "tea"]]),
        ("tea jam\ntea bun jam\n", "--delimiter space", {"delimiter": "space"}, TWO),
        ("0,1\n0,1\n1,\n", "header.*--skip-rows 1", {"skip_rows": 1}, [["0", "1"], ["1"]]),
        ("basket,item\n1,tea\n1,jam\n", "--basket and --item", None, None),
        ("1,tea\n1,jam\n2,tea\n", "sales lines with no header", None, None),
        ("a,b\n1,0\n0,1\n1,1\n", "--layout onehot", None, None),
        ("1 -1 2 -1 -2\n1 3 -1 -2\n", "SPMF", None, None),
        ("1 2:9:4 5\n", "SPMF", None, None),
        ("% Weka\n@RELATION shop\n@attribute tea {t}\n@data\nt\n", "ARFF", None, None),
        ('tea,"jam\ntea\noil,7"\n', "a quote", None, None),
    ],
)
def test_lists_that_are_in_doubt_are_refused(text, message, settled, expected):
    with pytest.raises(InputError, match=message):
        lists(write("l.txt", text))
    assert not settled or lists("l.txt", **settled) == expected


def test_groceries_with_a_count_before_each_basket(public):
    counted, plain = (
        pipeline.rules(public / each, layout="list")
        for each in ("exports/groceries_counted.csv.gz", "baskets/groceries.csv")
    )
    assert_frame_equal(counted.rules, plain.rules)
    assert "Item(s)" in counted.notices[0] and not plain.notices


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["tea,jam", "tea,milk", "jam,Socks | Blue"], "Socks | Blue"),
        (["tea,jam", "tea,milk", "jam,M&amp;M"], "M&amp;M"),
        (["tea;jam", "tea;milk", "jam;M&amp;M"], "M&amp;M"),
        (["tea|jam", "tea|milk", "jam|milk, 1,5%"], "milk, 1,5%"),
        ([json.dumps(each) for each in (["tea", "jam"], ["tea", "milk"], ["jam", "thé"])], "thé"),
        (["['tea' 'jam']", "['tea' 'milk']", "['jam'\n 'a, b']"], "a, b"),
        (["frozenset({'tea', 'jam'})", "('tea', 'milk')", "['jam', \"it's\", nan]"], "it's"),
        (['c("tea", "jam")', 'c("tea", "milk")', 'c("jam", "oil")'], "oil"),
    ],
)
def test_a_list_in_one_cell(cells, last):
    assert counts(pl.DataFrame({"x": cells}), layout="list", item="x") == {"tea": 2, "jam": 2, "milk": 1, last: 1}


def test_two_separators_that_could_both_be_meant():
    cells = pl.DataFrame({"x": ["a,b|c", "a|b,c"]})
    with pytest.raises(InputError, match="--item-delimiter"):
        lists(cells, item="x")
    assert lists(cells, item="x", item_delimiter="|") == [["a,b", "c"], ["a", "b,c"]]


@pytest.mark.parametrize("pad", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_python_lists(pad):
    assert lists([[1, 2.5, pad], [1.0, np.float32(3), np.int64(3)]]) == [["1", "2.5"], ["1", "3"]]
    assert lists(np.array([["tea", "jam", pad], ["tea", "bun", "jam"]], object)) == TWO


@pytest.mark.parametrize("series", [pd.Series([["a"]]), pl.Series([["a"]])])
def test_a_series_is_refused_with_what_to_pass(series):
    with pytest.raises(InputError, match=r"to_frame\(\)"):
        lists(series)


def test_a_merged_cell_belongs_to_all_of_its_lines():
    LINES.set_index(["basket", "item"]).to_excel("m.xlsx")
    assert openpyxl.load_workbook("m.xlsx").active.merged_cells.ranges
    assert baskets("m.xlsx") == {"11": ["tea"], "12": ["jam", "tea"], "13": ["jam"], "14": ["oil"]}
    LINES.assign(total=5).set_index(["basket", "total", "item"]).to_excel("m.xlsx")
    with pytest.raises(InputError, match=r"--amount.*total merged"):
        baskets("m.xlsx", amount="total")
