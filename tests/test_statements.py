"""How statements are put together."""

from pipeline.engines.duck import DuckDB
from pipeline.progress import Progress
from pipeline.statements import Hint, aliased, as_table, cast, leading, sql, stacked

SETTINGS = sql("SELECT current_setting('disabled_optimizers') <> '', current_setting('preserve_insertion_order')")


def test_a_hint_applies_to_its_own_statement_alone(tmp_path):
    engine = DuckDB(tmp_path, Progress())
    assert engine.row(SETTINGS.hinted(Hint.JOINS_AS_WRITTEN)) == (True, True)
    assert engine.row(SETTINGS.hinted(Hint.ROWS_IN_ANY_ORDER)) == (False, False)
    assert engine.row(SETTINGS) == (False, True)


def test_a_comment_changes_no_setting(tmp_path):
    commented = sql("-- Joins as written: no.\n-- Rows in any order: no.\n$query", query=SETTINGS)
    assert DuckDB(tmp_path, Progress()).row(commented) == (False, True)


def test_a_statement_has_the_hints_of_all_its_parts():
    one, two = (sql("(SELECT 1)").hinted(hint) for hint in Hint)
    wholes = [
        sql("SELECT $long, $one, $two", long="x" * 10_000, one=one, two=two),
        sql("SELECT $columns", columns=[aliased(one, "a"), cast(two, "INTEGER")]),
        sql("SELECT $columns 3", columns=leading([one, two])),
        stacked([one, two]),
    ]
    assert all(whole.hints == set(Hint) for whole in wholes)
    assert not sql("SELECT 1", unused=one).hints


def test_a_table_has_exactly_the_values_given(tmp_path):
    engine, kinds = DuckDB(tmp_path, Progress()), {"text": "VARCHAR", "number": "DOUBLE", "ids": "INT[]"}
    rows = [('it\'s "é" \\ \n$kind', 0.1 + 0.2, [1, 2]), ("null", float("-inf"), []), ("[1]", 5e-324, None)]
    rows += [(None, None, [None]), ("", float("inf"), [0])]
    assert engine.rows(as_table(rows, **kinds)) == rows
    assert engine.rows(as_table([], **kinds)) == []
