"""Writes the SQL for a set of one customer's visits, as a bitmap: bit 0 is their first visit, and so on.

A bitmap is as many BIGINT columns as the customer's visits need, such as `ends_0` and `ends_1`. Each is a word.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.statements import Sql, joined, sql


@dataclass(frozen=True)
class Bitmaps:
    """The shape of some customers' bitmaps. Each method takes bitmaps by their names, such as `a.ends`."""

    words: int
    visits_per_word: int

    def each(self, alias: str, word: Callable[[int], Sql]) -> Sql:
        """A SELECT list for a new bitmap, from a function that gives each of its words."""
        columns = (sql("$word AS $alias", word=word(at), alias=_word(alias, at)) for at in range(self.words))
        return joined(",\n    ", columns)

    def columns(self, *bitmaps: str) -> list[Sql]:
        return [_word(each, at) for each in bitmaps for at in range(self.words)]

    def between(self, first: Sql, last: Sql, at: int) -> Sql:
        """One word of the bitmap of the visits from one place to another. It is empty if `last` is `first` - 1."""
        before = sql("$last + 1", last=last)
        return sql("($all - $earlier)", all=self._bit_at(before, at), earlier=self._bit_at(first, at))

    def union(self, bitmap: str, alias: str) -> Sql:
        """A SELECT list of aggregates, for the visits that any row has."""
        return self.each(alias, lambda at: sql("bit_or($word)", word=_word(bitmap, at)))

    def shared(self, one: str, other: str, at: int) -> Sql:
        """One word of the visits that both have."""
        return sql("($one & $other)", one=_word(one, at), other=_word(other, at))

    def overlap(self, one: str, other: str) -> Sql:
        """A test that they share any visit."""
        return sql("($any) <> 0", any=joined(" | ", (self.shared(one, other, at) for at in range(self.words))))

    def size(self, bitmap: str) -> Sql:
        return joined(" + ", (sql("CAST(bit_count($word) AS INTEGER)", word=each) for each in self.columns(bitmap)))

    def earliest(self, word: Callable[[int], Sql]) -> Sql:
        """The place of the first visit in a bitmap, or null if it has none."""
        # Subtracting 1 from the lowest bit sets all the bits below it.
        case = "WHEN $word <> 0 THEN $offset + CAST(bit_count(($word & -$word) - 1) AS INTEGER)"
        cases = (sql(case, word=word(at), offset=at * self.visits_per_word) for at in range(self.words))
        return sql("CASE $cases END", cases=joined("\n        ", cases))

    def _bit_at(self, place: Sql, at: int) -> Sql:
        """The bit for a place in one word. An earlier place has the word's first, and a later one follows its last."""
        template = "(CAST(1 AS BIGINT) << least(greatest($place - $offset, 0), $most))"
        return sql(template, place=place, offset=at * self.visits_per_word, most=self.visits_per_word)


def _word(bitmap: str, at: int) -> Sql:
    return Sql(f"{bitmap}_{at}")
