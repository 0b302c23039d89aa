"""An export to PostgreSQL changes only what it wrote, and its readers see the old results or the new."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime
from threading import Event

import duckdb
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi

import pipeline
from pipeline import BasketryError, InputError
from pipeline.progress import Progress
from tests.servers import administer
from tests.warehouse.test_export import ask

pytestmark = pytest.mark.xdist_group("s3")
RUN = "SELECT max(run_id) FROM basketry.items UNION SELECT max(run_id) FROM basketry.rules"
STORES = "SELECT store::text, count(*) FROM basketry.rules GROUP BY 1"


@pytest.fixture(scope="module")
def database(server):
    administer(server[0], "CREATE DATABASE exports", "ALTER DATABASE exports SET synchronous_commit = off")
    return f"{server[0].rpartition('/')[0]}/exports"


@pytest.fixture
def shop(database):
    """The URL of an empty database."""
    emptying = ("DROP PUBLICATION IF EXISTS everything", "DROP SCHEMA IF EXISTS basketry, public CASCADE")
    administer(database, *emptying, "CREATE SCHEMA public")
    return database


def mine(store=None, **options):
    """Two rules, for that store if there is one."""
    lines = pl.DataFrame({"b": 1, "i": ["tea", "jam"], "store": store})
    by = None if store is None else "store"
    return pipeline.rules(lines, basket="b", item="i", by=by, min_count=1, db="basketry.duckdb", **options)


def own(statement):
    with duckdb.connect("basketry.duckdb") as connection:
        connection.execute(statement)


@contextmanager
def reader(url):
    """A dashboard that asks all its questions of one snapshot."""
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        cursor.execute("SELECT 1").fetchall()
        yield lambda query: cursor.execute(query).fetchall()


def test_one_schema_holds_one_analysis(shop):
    mine().export(shop, schema="shared")
    other = mine(name="other")
    for tables in (None, "items", "transactions"):
        with pytest.raises(InputError, match=r"holds the analysis main.*--schema"):
            other.export(shop, schema="shared", tables=tables)
    assert ask(shop, "SELECT DISTINCT run_id FROM shared.rules") == [(1,)]


def test_a_full_export_refreshes_the_tables_that_were_exported_by_name(shop):
    mine()
    own("CREATE TABLE notes AS SELECT 'kept' AS note")
    pipeline.export(to=shop, tables="transactions,notes")
    mine().export(shop)
    assert ask(shop, "SELECT note, transactions.run_id FROM basketry.notes, basketry.transactions") == [("kept", 2)]


LINKED = (
    "CREATE TABLE notes (item text DEFAULT 'jam' REFERENCES basketry.items (item) {}); INSERT INTO notes VALUES ('tea')"
)
NOTES = "CREATE TABLE notes AS SELECT 'tea' AS item; "
ATTACHMENTS = {
    **{
        action: (LINKED.format(f"ON DELETE {action}"), "foreign key notes_item_fkey")
        for action in ("CASCADE", "CASCADE DEFERRABLE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION")
    },
    "trigger": (
        NOTES + "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM notes'; "
        "CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM wipe();RETURN NULL;END'; "
        "CREATE TRIGGER tidy AFTER DELETE ON basketry.items EXECUTE FUNCTION fire()",
        "trigger tidy",
    ),
    "rule": (NOTES + "CREATE RULE tidy AS ON DELETE TO basketry.items DO ALSO DELETE FROM notes", "rule tidy"),
    "child": (
        "CREATE TABLE notes () INHERITS (basketry.items); INSERT INTO notes (item) VALUES ('tea')",
        "table notes",
    ),
    "column": (
        "ALTER TABLE basketry.items ADD note text; UPDATE basketry.items SET note = item WHERE item = 'tea'; "
        "CREATE VIEW notes AS SELECT note AS item FROM basketry.items WHERE note IS NOT NULL",
        "column 'note'",
    ),
    "column of a table that has gone": (
        "ALTER TABLE basketry.recommendations ADD note text; UPDATE basketry.recommendations SET note = 'tea'; "
        "CREATE VIEW notes AS SELECT note AS item FROM basketry.recommendations",
        "column 'note'",
    ),
    "column with the name of a new one": (
        "ALTER TABLE basketry.rules ADD store text; UPDATE basketry.rules SET store = 'tea'; "
        "CREATE VIEW notes AS SELECT DISTINCT store AS item FROM basketry.rules",
        "column 'store'",
    ),
}


@pytest.mark.parametrize("attachment", ATTACHMENTS)
def test_an_export_that_would_change_the_user_s_data_is_refused_first(shop, attachment):
    statements, culprit = ATTACHMENTS[attachment]
    mine().recommend([["tea"]], layout="list").export(shop)
    administer(shop, "ALTER TABLE basketry.items ADD UNIQUE (item)", *statements.split("; "))
    shape = "SELECT count(*) FROM information_schema.columns WHERE table_schema = 'basketry'"
    before = ask(shop, shape)
    with pytest.raises(InputError, match=f"{culprit}.*Nothing was changed"):
        mine("north").export(shop)
    assert (ask(shop, "SELECT item FROM notes"), ask(shop, RUN), ask(shop, shape)) == ([("tea",)], [(1,)], before)


def test_what_an_export_cannot_harm_stays(shop):
    mine("north").export(shop)
    administer(
        shop,
        "ALTER TABLE basketry.items ADD UNIQUE (item), ADD empty text",
        "ALTER TABLE basketry.items ADD loud text GENERATED ALWAYS AS (upper(item)) STORED",
        *LINKED.format("DEFERRABLE").split("; "),
        "COMMENT ON COLUMN basketry.rules.lift IS 'Mine.'",
    )
    mine().export(shop)
    assert ask(shop, "SELECT loud, store, run_id FROM notes JOIN basketry.items USING (item)") == [("TEA", None, 2)]
    comments = "SELECT count(*) FROM pg_description WHERE description = 'Mine.'"
    assert ask(shop, comments) == [(1,)]


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("north", 7, "text"),
        (7, "8", "integer"),
        (7, "007", "text"),
        (7, 2**40, "bigint"),
        (7, 1.5, "double precision"),
        (7, date(2025, 1, 2), "text"),
        (date(2025, 1, 2), datetime(2025, 1, 2, 9, 30), "timestamp without time zone"),
        (None, "north", "text"),
    ],
)
def test_a_column_holds_the_new_values_exactly(shop, old, new, kind):
    for store in (old, new):
        mine(store).export(shop, tables="rules")
    assert ask(shop, "SELECT DISTINCT store::text, pg_typeof(store)::text FROM basketry.rules") == [(str(new), kind)]
    mine().export(shop, tables="rules")
    assert ask(shop, STORES) == [(None, 2)]


@pytest.mark.parametrize("old", [None, 7])
@pytest.mark.parametrize("first_read", ["SELECT 1", "SELECT 1 FROM basketry.rules", "SELECT 1 FROM basketry.items"])
def test_readers_see_the_old_results_while_columns_change(shop, old, first_read, monkeypatch):
    mine(old).export(shop, tables="items,rules")
    result, is_stalled = mine("north"), Event()
    monkeypatch.setattr(Progress, "notice", lambda *_: is_stalled.set())
    with ThreadPoolExecutor(1) as thread:
        with reader(shop) as read:
            read(first_read)
            exporting = thread.submit(result.export, shop, tables="items,rules")
            exporting.add_done_callback(lambda _: is_stalled.set())
            assert is_stalled.wait(60)
            assert read(RUN) == [(1,)] and read("SELECT count(*) FROM basketry.rules") == [(2,)]
            assert not old or read(STORES) == [("7", 2)]
            assert len(ask(shop, RUN)) == 1
        exporting.result()
    assert (ask(shop, RUN), ask(shop, STORES)) == ([(2,)], [("north", 2)])


def test_a_reader_that_outlasts_the_wait_keeps_the_old_results(shop, monkeypatch):
    mine(7).export(shop)
    result = mine("north")
    monkeypatch.setenv("BASKETRY_WAIT", "0")
    with reader(shop) as read:
        with pytest.raises(BasketryError, match="transaction is still open"):
            result.export(shop)
        assert read(STORES) == ask(shop, STORES) == [("7", 2)]
    result.export(shop)
    assert ask(shop, STORES) == [("north", 2)]
    assert not ask(shop, "SELECT 1 FROM information_schema.columns WHERE column_name LIKE '_basketry%'")


def test_a_view_stays_unless_its_column_cannot_hold_the_values(shop):
    mine(7).export(shop)
    administer(shop, "CREATE VIEW board AS SELECT DISTINCT store, run_id FROM basketry.rules")
    mine("8").export(shop)
    with pytest.raises(InputError, match=r"integer to text.*view board.*Nothing was changed"):
        mine("north").export(shop)
    assert ask(shop, "SELECT * FROM board") == [(8, 2)]


def test_a_server_that_publishes_every_table(shop):
    administer(shop, "CREATE PUBLICATION everything FOR ALL TABLES")
    for run, store in enumerate([7, 8, "north"], 1):
        mine(store).export(shop, tables="items,rules")
        assert ask(shop, RUN) == [(run,)]


def test_a_schema_that_release_0_3_0_exported_to_is_refreshed(shop):
    """It has a --by column that came later, a table that another analysis left, and no replica identity."""
    mark = "COMMENT ON TABLE basketry.{0} IS 'Exported by basketry as {0}, from the analysis {1}, in the state 0a1b.'"
    administer(
        shop,
        "CREATE SCHEMA basketry",
        "CREATE TABLE basketry.rules AS SELECT 'east' AS region, 'old' AS rule, 9::bigint AS run_id, 'x' AS store",
        "CREATE TABLE basketry.segments AS SELECT 8::bigint AS run_id",
        mark.format("rules", "main"),
        mark.format("segments", "other"),
        "CREATE PUBLICATION everything FOR ALL TABLES",
    )
    mine("north").export(shop)
    assert ask(shop, STORES) == [("north", 2)]
    mine().export(shop)
    assert (ask(shop, RUN), ask(shop, "SELECT * FROM basketry.segments")) == ([(2,)], [(8,)])


@pytest.mark.parametrize(
    ("kind", "value"),
    [("DATE", "infinity"), ("TIMESTAMP", "infinity"), ("TIMESTAMPTZ", "-infinity"), ("TIMESTAMP_NS", "infinity")],
)
def test_an_infinite_time_is_refused(url, kind, value):
    mine()
    own(f"CREATE TABLE prices AS SELECT '{value}'::{kind} AS until")
    with pytest.raises(InputError, match=r"prices\.until holds an infinite"):
        pipeline.export(to=url, schema="endless", tables="prices")


def test_a_table_of_the_user_s_that_cannot_be_exported_is_named(url):
    mine()
    own("CREATE TABLE gone AS SELECT 1; CREATE VIEW broken AS FROM gone; DROP TABLE gone")
    own("CREATE VIEW failing AS SELECT item::INTEGER FROM items")
    own(f"CREATE TABLE huge AS SELECT {2**128 - 1}::UHUGEINT AS x")
    for table, place in (("broken", "out"), ("failing", "out"), ("huge", url)):
        with pytest.raises(InputError, match=f"{table} cannot be exported"):
            pipeline.export(to=place, schema="faulty", tables=table)
