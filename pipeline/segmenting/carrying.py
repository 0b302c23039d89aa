"""Whether stored segments still fit the customers, and what it takes to replace them.

Segments carry over as they were found, with the same scales and centres. So a name always stands for the same borders,
and only a change in a customer's own figures can move them.
"""

from collections.abc import Mapping

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.segmenting import naming
from pipeline.segmenting.figures import Figures
from pipeline.segmenting.settings import Settings
from pipeline.text import counted, listed

# The categories that are new, or those that are gone, may have so much of all spending.
_CHANGED_CATEGORIES = 0.1


def obstacle(earlier: Settings, mix: str | None, ks: range | None) -> str | None:
    """Why these options cannot have the stored segments, whatever the sales."""
    if bool(mix) != bool(earlier.mix):
        return f"they were found {f'with --mix {earlier.mix}' if earlier.mix else 'without --mix'}"
    if ks and earlier.k not in ks:
        return f"there are {earlier.k}, which --k rules out"
    return None


def replace(workspace: Workspace, earlier: Settings, why: str, remedy: str) -> None:
    """Say that the stored segments will go, or refuse if the user's own names would go with them."""
    if earlier.names:
        raise InputError(
            f"The stored segments cannot carry over, as {why}. Your names for them would be lost: "
            f"{listed(earlier.names.values())}. To keep them, give this run another --name. {remedy}"
        )
    workspace.progress.notice(
        f"This run replaces the stored segments and their names, as {why}. To keep both analyses, give each a --name."
    )


def misfits(earlier: Settings, figures: Figures, automatic: Mapping[int, str], least: int) -> list[str]:
    """What is no longer true of the stored segments, in clauses. `automatic` has the names that basketry gave them."""

    def called(cluster: int) -> str:
        return f"segment {cluster} ({earlier.names.get(str(cluster)) or automatic[cluster]})"

    sizes = dict.fromkeys(automatic, 0) | {each.cluster: each.customers for each in figures.segments}
    found = _changed_categories(earlier, figures) if earlier.mix else []
    for cluster, size in sizes.items():
        if size < least:
            found.append(f"{called(cluster)} has {counted(size, 'customer')}, which is under --min-size")
    for cluster in naming.untrue(automatic, figures.segments, is_by_mix=bool(earlier.mix)):
        which = called(cluster) if str(cluster) in earlier.names else f"segment {cluster}"
        found.append(f"{automatic[cluster]!r} is no longer true of {which}")
    return found


def _changed_categories(earlier: Settings, figures: Figures) -> list[str]:
    then = dict(zip(earlier.features, earlier.overall, strict=True))
    now = {each.value: each.overall for segment in figures.segments for each in segment.traits}
    found = []
    if (new := sum(share for each, share in now.items() if each not in then)) > _CHANGED_CATEGORIES:
        found.append(f"{new:.0%} of spending is in categories that are new")
    if (gone := sum(share for each, share in then.items() if each not in now)) > _CHANGED_CATEGORIES:
        found.append(f"categories that had {gone:.0%} of spending are gone")
    return found
