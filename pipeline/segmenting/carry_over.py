"""Decides whether the stored segments still fit, and whether they may be replaced.

Segments carry over as they were found, with the same scales and centres. So a name always stands for the same borders,
and only a change in a customer's own figures can move them.
"""

from collections.abc import Mapping, Sequence

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.roles import Roles
from pipeline.segmenting import naming
from pipeline.segmenting.settings import Settings
from pipeline.segmenting.summaries import SegmentSummary
from pipeline.text import counted, listed

# The categories that are new, or those that are gone, may have this share of all spending.
_MAX_CHANGED_SHARE = 0.1


def conflict(earlier: Settings, mix: str | None, ks: range | None) -> str | None:
    """Says why these options rule the stored segments out, whatever the sales, if they do."""
    if bool(mix) != bool(earlier.mix):
        return f"they were found {f'with --mix {earlier.mix}' if earlier.mix else 'without --mix'}"
    if ks and earlier.k not in ks:
        return f"there are {earlier.k}, which --k rules out"
    return None


def changed_options(earlier: Settings, roles: Roles, min_size: int | str) -> list[str]:
    """Lists the options that have changed, of those that say what is measured and how small a segment may be."""
    pairs = {
        "--basket": (earlier.columns["basket"], list(roles.basket)),
        "--customer": (earlier.columns["customer"], roles.customer),
        "--amount": (earlier.columns["amount"], roles.amount),
        "--mix": (earlier.mix, roles.category),
        "--window": (earlier.window, roles.window.length),
        "--min-size": (earlier.min_size, min_size),
    }
    return [option for option, (then, now) in pairs.items() if then != now]


def announce_replacement(workspace: Workspace, earlier: Settings, why: str, remedy: str) -> None:
    """Says that the stored segments will go, or refuses if the user's own names would go with them."""
    if earlier.names:
        raise InputError(
            f"The stored segments cannot carry over, as {why}. Your names for them would be lost: "
            f"{listed(earlier.names.values())}. To keep them, give this run another --name. {remedy}"
        )
    workspace.progress.notice(
        f"This run replaces the stored segments and their names, as {why}. To keep both analyses, give each a --name."
    )


def misfits(
    earlier: Settings, summaries: Sequence[SegmentSummary], automatic: Mapping[int, str], min_size: int
) -> list[str]:
    """Says in clauses what is no longer true of the stored segments. `automatic` has basketry's names for them."""

    def with_name(cluster: int) -> str:
        return f"segment {cluster} ({earlier.names.get(str(cluster)) or automatic[cluster]})"

    sizes = dict.fromkeys(automatic, 0) | {each.cluster: each.customers for each in summaries}
    clauses = _changed_categories(earlier.overall_shares, summaries) if earlier.mix else []
    for cluster, size in sizes.items():
        if size < min_size:
            clauses.append(f"{with_name(cluster)} has {counted(size, 'customer')}, which is under --min-size")
    for cluster in naming.misnamed(automatic, summaries, is_by_mix=bool(earlier.mix)):
        which = with_name(cluster) if str(cluster) in earlier.names else f"segment {cluster}"
        clauses.append(f"{automatic[cluster]!r} is no longer true of {which}")
    return clauses


def _changed_categories(then: Mapping[str, float], summaries: Sequence[SegmentSummary]) -> list[str]:
    now = {each.value: each.overall for segment in summaries for each in segment.categories}
    clauses = []
    if (new := sum(share for each, share in now.items() if each not in then)) > _MAX_CHANGED_SHARE:
        clauses.append(f"{new:.0%} of spending is in categories that are new")
    if (gone := sum(share for each, share in then.items() if each not in now)) > _MAX_CHANGED_SHARE:
        clauses.append(f"categories that had {gone:.0%} of spending are gone")
    return clauses
