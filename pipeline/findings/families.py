"""Families: items that all sell with each other, such as the colours of one cup."""

from collections import Counter
from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.statements import as_table, load, sql

# Attributes are so common that loosely linked ones overlap more than most products do.
_OF_PRODUCTS, _OF_ATTRIBUTES = 0.1, 0.3
_FEWEST = 3
_SMALL_WORDS = {"of", "and", "with", "in", "the", "a", "for", "no"}


def find(
    engine: DuckDB, pairs: WorkingTable, items: WorkingTable, named: Sequence[int] = (), *, are_attributes: bool
) -> WorkingTable:
    """(item_id, family, name), from tested pairs. The named items join none."""
    least = _OF_ATTRIBUTES if are_attributes else _OF_PRODUCTS
    links = engine.create(
        "similarities", load("findings/similarities", pairs=pairs, items=items, named=named, least=least)
    )
    found = []
    if links.rows > 1:
        from pipeline.clustering.sparse_linkage import clusters  # It loads NumPy.

        given = engine.arrays(sql("SELECT a::BIGINT AS a, b::BIGINT AS b, share FROM $links", links=links))
        points, labels = clusters(given["a"], given["b"], given["share"], least)
        clustered = as_table(list(zip(points.tolist(), labels.tolist(), strict=True)), item_id="INT", cluster="INT")
        found = engine.rows(load("findings/family_members", clusters=clustered, items=items, fewest=_FEWEST))
    names = [name_of(captions) for _, captions in found]
    rows = [(item, at + 1, names[at]) for at, (members, _) in enumerate(found) for item in members]
    return engine.create("family_members", as_table(rows, item_id="INT", family="INT", name="VARCHAR"))


def name_of(captions: Sequence[str]) -> str:
    """The words that most of them have, in the order of the first that has most of those. Or else the first few."""
    having = Counter(word for caption in captions for word in set(caption.split()))
    shared = [[word for word in caption.split() if 2 * having[word] > len(captions)] for caption in captions]
    words = max(shared, key=len)
    is_telling = any(word.casefold() not in _SMALL_WORDS and any(map(str.isalpha, word)) for word in words)
    first, second, third, *others = captions
    return " ".join(words) if is_telling else f"{first}, {second} and {'others' if others else third}"
