"""Checksums the partitions of the lines that were read, and encodes the new partitions as pieces to store."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.sales.layout import lists
from pipeline.sales.lines import KEPT_PREFIX, Lines
from pipeline.sales.stored.manifest import Partition
from pipeline.statements import Hint, Sql, aliased, all_of, cast, load, name, sql

# What a line's own values are called once they are lists. A kept column becomes a list too, but keeps its name.
_LIST_NAMES = {"spelling": "spellings", "amount": "amounts", "quantity": "quantities"}


@dataclass(frozen=True)
class NewPieces:
    """The pieces of the added partitions."""

    # As in `LineStore`, but its `lines` count only the new ones.
    spellings: WorkingTable
    # As in `LineStore`, but customers and stores are still values, and not codes.
    table: WorkingTable
    # Those of them whose basket may have another new piece. Only their `basket_key` can be relied on.
    maybe_split: Sql


@dataclass(frozen=True)
class LineEncoder:
    """Turns the lines of one reading of the source into partitions and pieces."""

    engine: DuckDB
    lines: Lines
    # The parts that were read, in the order in which the lines' column `part` numbers them.
    parts: Sequence[str]
    # `load` stores every line. `--incremental` stores only those that are in a basket, and fewer columns.
    is_for_load: bool

    @cached_property
    def extracts(self) -> Sequence[str]:
        """The names of the extracts that were read. Where the lines have no `part`, all is one, named as the first."""
        return self.parts if "part" in self._types else self.parts[:1] or [""]

    @cached_property
    def stored_types(self) -> dict[str, str]:
        """The type of each column that is stored, other than the spelling. Money is stored as a double."""
        columns = ["basket_key", "day", "customer", "amount", "store"]
        if self.is_for_load:
            kept = [each for each in self._types if each.startswith(KEPT_PREFIX)]
            columns += ["is_return", "quantity", *kept]
        return {each: "DOUBLE" if each == "amount" else self._types[each] for each in columns if each in self._types}

    @property
    def extract_of(self) -> dict[str, str]:
        """The name of each part's extract."""
        return {part: part if "part" in self._types else self.extracts[0] for part in self.parts}

    def checksum_partitions(self) -> list[Partition]:
        """Find the partitions of the lines, with their checksums and counts, in one pass."""
        # These name the partition, follow from other columns, or count only where the source has them.
        skipped = ("part", "day", "is_return", "is_purchase", "label", "category")
        columns = [*(each for each in self._types if each not in skipped), *self._captions]
        query = load(
            "sales/stored/partitions",
            lines=self.lines.view,
            contents=list(map(_as_stored, columns)),
            returned=self.lines.count_left_out,
            **self._partition_key,
        )
        return [Partition(self.extracts[part], *figures) for part, *figures in self.engine.rows(query)]

    def added_lines(self, added: Sequence[Partition], read: Sequence[Partition]) -> WorkingTable:
        """Create a view of the lines to store, with `partition_id`. The `added` partitions are among those `read`."""
        part_of = {extract: at for at, extract in enumerate(self.extracts)}
        rows = [{"added_part": part_of[each.extract], "added_day": each.day, "partition_id": each.id} for each in added]
        query = sql(
            "SELECT unnest(from_json($rows, $types), recursive := true)",
            rows=json.dumps(rows, default=str),
            types=json.dumps([{"added_part": "INTEGER", "added_day": "DATE", "partition_id": "INTEGER"}]),
        )
        partitions = self.engine.create("added_partitions", query)
        conditions = [sql("added_part = $part", **self._partition_key)]
        # Where each extract is one day, the part alone will do, and DuckDB can look it up in an array.
        if len(read) > len({each.extract for each in read}):
            conditions.append(sql("added_day IS NOT DISTINCT FROM $day", **self._partition_key))
        query = sql(
            "SELECT partition_id, lines.* FROM $lines AS lines JOIN $partitions ON $conditions WHERE $is_stored",
            lines=self.lines.view,
            partitions=partitions,
            conditions=all_of(conditions),
            is_stored=sql("true" if self.is_for_load else "basket_key IS NOT NULL"),
        )
        count = sum(each.lines if self.is_for_load else each.lines - each.keyless - each.returned for each in added)
        return WorkingTable(self.engine.view("new_lines", query), count)

    def encode(self, new_lines: WorkingTable, known_spellings: Sql | None, blocks: Blocks) -> NewPieces:
        """Give each line its spelling's code, and gather the lines into pieces. Known spellings keep their codes."""
        written = [name(each) for each in ("spelling", *self._captions)]
        codes = self._spelling_codes(new_lines, written, known_spellings)
        query = """SELECT code AS spelling, group_key, item, tidy_label, tidy_category, sum(lines)::BIGINT AS lines
            FROM $codes GROUP BY ALL"""
        spellings = self.engine.create("added_spellings", sql(query, codes=codes))
        # The size of a source is often unknown, and its lines must stream past the smaller tables.
        encoded = sql(
            "SELECT partition_id, $columns, code AS spelling FROM $lines AS lines LEFT JOIN $codes AS codes ON $same",
            columns=[aliased(_as_stored(each), each) for each in self.stored_types],
            lines=new_lines,
            codes=codes,
            same=all_of(sql("codes.$x IS NOT DISTINCT FROM lines.$x", x=each) for each in written),
        ).hinted(Hint.JOINS_AS_WRITTEN)
        columns = ("spelling", *self.stored_types)
        list_names = {
            each: _LIST_NAMES.get(each, each) for each in columns if each in _LIST_NAMES or each.startswith(KEPT_PREFIX)
        }
        return NewPieces(spellings, *lists.gather_pieces(self.engine, new_lines, encoded, list_names, blocks))

    def _spelling_codes(self, new_lines: WorkingTable, written: Sequence[Sql], known: Sql | None) -> WorkingTable:
        """Tidy and check each distinct value of the `written` columns, and give it the `code` to be stored under."""
        engine, lines = self.engine, self.lines
        query = load(
            "sales/stored/new_spellings",
            lines=new_lines,
            written=written,
            group=lines.keys.group("spelling"),
            item=lines.item,
            label=lines.label if "label" in self._captions else None,
            category=lines.category if "category" in self._captions else None,
        ).hinted(Hint.JOINS_AS_WRITTEN)
        new = engine.create("new_spellings", query)
        lines.check_items(engine, new)
        # On a first run, an empty table of the right types stands in for the known spellings.
        known = known or sql("(SELECT * REPLACE (0 AS spelling) FROM $new WHERE false)", new=new)
        return engine.create("spelling_codes", load("sales/stored/spelling_codes", new=new, known=known))

    @cached_property
    def _types(self) -> Mapping[str, str]:
        return self.engine.columns(sql("FROM $lines", lines=self.lines.view))

    @property
    def _captions(self) -> list[str]:
        """Those of `label` and `category` that the source has."""
        return [each for each in ("label", "category") if each in self.lines.source_names]

    @property
    def _partition_key(self) -> dict[str, Sql]:
        """SQL for a line's `part` and `day`, with a constant for either if the lines lack it."""
        return {
            "part": name("part") if "part" in self._types else cast(0, "INTEGER"),
            "day": name("day") if "day" in self._types else cast(None, "DATE"),
        }


def _as_stored(column: str) -> Sql:
    return cast(name(column), "DOUBLE") if column == "amount" else name(column)
