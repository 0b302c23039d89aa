"""Gathers the section on segments: each by name, why there are so many, and what each is made of."""

from collections.abc import Sequence
from itertools import groupby

from pipeline.reporting.data import segments
from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.clustering import ClusterSet
from pipeline.reporting.grid import Grid
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.wording import join_words, shorten
from pipeline.text import counted


def build(clusters: ClusterSet, most_values: int) -> SectionContent:
    found = segments.read_segments(clusters.analysis)
    names = {each.cluster: shorten(each.name) for each in found.segments}
    customers = sum(each.customers for each in found.segments)
    traits = segments.read_traits(clusters.analysis, found.mix)
    attributes = {attribute: list(rows) for attribute, rows in groupby(traits, lambda row: row.attribute)}
    profiled = {attribute: rows for attribute, rows in attributes.items() if attribute != found.mix}
    return {
        "found": found,
        "customers": customers,
        "choice_of_k": clusters.choice_of_k,
        "profile": _verdict(profiled, names, customers) if profiled else "",
        "make_up": [
            _make_up(rows, names, customers, most_values, is_spending=attribute == found.mix)
            for attribute, rows in attributes.items()
        ],
    }


def _verdict(attributes: dict[str, list[Record]], names: dict[int, str], customers: int) -> str:
    """Say how many customers the profile covers, and whether any segment differs."""
    covered = sorted({sum(row.customers for row in rows) for rows in attributes.values()})
    known = f"{covered[0]:,} to {covered[-1]:,}" if len(covered) > 1 else f"{covered[0]:,}"
    coverage = f"This is known for {known} of the {counted(customers, 'customer')}, who may not be like the rest."
    present = {row.cluster for rows in attributes.values() for row in rows}
    if absent := [name for cluster, name in names.items() if cluster not in present]:
        coverage += f" It is known for none of {join_words(absent)}."
    differing = [shorten(name) for name, rows in attributes.items() if any(row.is_notable for row in rows)]
    if not differing:
        return f"{coverage} No segment differs from the others by more than chance could explain."
    rest = " In the rest, chance could explain every gap." if len(differing) < len(attributes) else ""
    return f"{coverage} Segments differ beyond chance in {join_words(differing)}.{rest}"


def _make_up(rows: Sequence[Record], names: dict[int, str], customers: int, most: int, *, is_spending: bool) -> Grid:
    """Tabulate one attribute, with a row for each value and a column for each segment that has any."""
    by_value = [list(cells) for _, cells in groupby(rows, lambda row: row.value)]
    sizes = {each.cluster: sum(row.customers for row in rows if row.cluster == each.cluster) for each in by_value[0]}
    attribute, known = shorten(rows[0].attribute), sum(sizes.values())
    if is_spending:
        title, columns = f"Shares of spending, by {attribute}", [*map(names.__getitem__, sizes), "All"]
    else:
        title = f"By {attribute}, for {known:,} of {counted(customers, 'customer')}"
        columns = [*(f"{names[cluster]}, of {size:,}" for cluster, size in sizes.items()), f"All, of {known:,}"]
    body = [
        [
            cells[0].value,
            *(f"{it.share:.0%}{' ▲' if it.is_notable else ''}" for it in cells),
            f"{cells[0].overall_share:.0%}",
        ]
        for cells in by_value[:most]
    ]
    return Grid(title, [attribute, *columns], body, text_columns=[0], total=len(by_value), noun="values")
