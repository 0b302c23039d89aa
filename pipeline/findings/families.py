"""Families: items that all sell with each other, such as the colours of one cup. They are found by average linkage."""

from collections import Counter
from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.statements import as_table, load, sql

# Merging stops below this similarity. Attributes are so common that loosely linked ones overlap more than products.
_MIN_SIMILARITY, _MIN_SIMILARITY_OF_ATTRIBUTES = 0.1, 0.3
_MIN_MEMBERS = 3
_STOP_WORDS = {"of", "and", "with", "in", "the", "a", "for", "no"}


def links(
    engine: DuckDB, tested_pairs: WorkingTable, items: WorkingTable, layout: str, chosen_items: Sequence[int] = ()
) -> WorkingTable:
    """Create (a, b, similarity) for the pairs that could bind a family. The items that the user chose join none."""
    tables = {"pairs": tested_pairs, "items": items}
    query = load("findings/families/similarities", chosen=chosen_items, least=_min_similarity(layout), **tables)
    return engine.create("similarities", query)


def find(engine: DuckDB, similarities: WorkingTable, items: WorkingTable, layout: str) -> WorkingTable:
    """Create (item_id, family, name) for the members of each family, from the `links`."""
    families = []
    if similarities.rows > 1:
        from pipeline.clustering.sparse_linkage import average_linkage  # It loads NumPy.

        edges = engine.arrays(sql("SELECT a::BIGINT AS a, b::BIGINT AS b, similarity FROM $edges", edges=similarities))
        item_ids, labels = average_linkage(edges["a"], edges["b"], edges["similarity"], _min_similarity(layout))
        labelled = as_table(list(zip(item_ids.tolist(), labels.tolist(), strict=True)), item_id="INT", cluster="INT")
        families = engine.rows(load("findings/families/members", clusters=labelled, items=items, fewest=_MIN_MEMBERS))
    rows = []
    for family, (members, captions) in enumerate(families, 1):
        name = name_of(captions)
        rows += [(item_id, family, name) for item_id in members]
    return engine.create("family_members", as_table(rows, item_id="INT", family="INT", name="VARCHAR"))


def name_of(captions: Sequence[str]) -> str:
    """Name a family by the words that most of its members have or, if those say nothing, by its first few members."""
    captions_with = Counter(word for caption in captions for word in set(caption.split()))
    shared = [[word for word in caption.split() if 2 * captions_with[word] > len(captions)] for caption in captions]
    words = max(shared, key=len)  # In the order of the first caption that has the most of them.
    if any(word.casefold() not in _STOP_WORDS and any(map(str.isalpha, word)) for word in words):
        return " ".join(words)
    first, second, third, *others = captions
    return f"{first}, {second} and {'others' if others else third}"


def _min_similarity(layout: str) -> float:
    return _MIN_SIMILARITY_OF_ATTRIBUTES if layout == "attributes" else _MIN_SIMILARITY
