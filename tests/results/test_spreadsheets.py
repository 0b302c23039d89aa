"""A workbook's cell holds 32,767 UTF-16 units, and an emoji is two."""

import openpyxl
import pytest

import pipeline
from pipeline import InputError


def test_a_cell_that_just_fits_is_written():
    pipeline.sql("SELECT repeat('😀', 16383) || 'é' AS cell", output="out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["A2"].value == "😀" * 16383 + "é"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT repeat('😀', 16384)", "Row 1 has a cell longer"),
        ("SELECT [repeat('😀', 16383)]", "Row 1 has a cell longer"),
        (f'SELECT 1 AS "{"😀" * 16384}"', "name is longer"),
    ],
    ids=["text", "list", "heading"],
)
def test_one_unit_more_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        pipeline.sql(query, output="out.xlsx")
