"""Finds a run's delta, by reading as little of the source as still gives what a full reading would."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.blocks import Blocks
from pipeline.sales.lines import Lines
from pipeline.sales.reading import open_lines
from pipeline.sales.roles import Roles
from pipeline.sales.stored import invalidation, pieces
from pipeline.sales.stored.encoding import LineEncoder
from pipeline.sales.stored.manifest import Manifest, Partition, PartitionPlan, count_lines, plan_partitions
from pipeline.sales.stored.pieces import Delta, OldStore
from pipeline.sources.delivery import Delivery, NothingNewError
from pipeline.sources.source import Source
from pipeline.text import counted

# New lines are read again beside up to so many old extracts that share their baskets, for the reader's checks.
_MAX_OVERLAPPING_EXTRACTS = 3
# Where the only possible check is for copied files, they are read only if they share more than this of the new baskets.
_SUSPECT_OVERLAP = 0.25


class _ReadMoreError(Exception):
    """The reading must start again, with these `extracts` too or, for the reason `why_all`, with every part."""

    def __init__(self, extracts: Set[str] = frozenset(), why_all: str | None = None) -> None:
        self.extracts, self.why_all = extracts, why_all


@dataclass(frozen=True)
class DeltaReader:
    """Compares a source with what the last run stored."""

    workspace: Workspace
    source: Source
    roles: Roles
    blocks: Blocks
    # What the last run left. If nothing of it can be used, the manifest is empty and there is no line store.
    manifest: Manifest
    old: OldStore | None

    def read(self) -> Delta:
        """Read the parts that have changed, and start again with more of them whenever those prove too few."""
        engine = self.workspace.engine
        why_all = invalidation.why_parts_are_dependent(engine, self.source, self.roles)
        why_all = why_all or invalidation.why_types_may_change(self.manifest)
        why_all = why_all or invalidation.why_amounts_may_change(self.manifest)
        # Unchanged extracts to read too: for days that the window now takes in, and for baskets shared with new lines.
        missing, overlapping = set[str](), set[str]()
        while True:
            try:
                delta = self._attempt(missing | overlapping, why_all)
            except _ReadMoreError as more:
                missing, why_all = missing | more.extracts, more.why_all
                continue
            delta = replace(delta, overlaps=pieces.find_overlaps(engine, delta))
            if overlapping:  # They have now been read beside the new lines, and the checks have passed.
                return delta
            overlapping = self._overlapping_extracts(delta)
            if not overlapping:
                return delta

    def _attempt(self, extracts: Set[str], why_all: str | None) -> Delta:
        """Read the changed parts and those of `extracts`, or every part if there is a reason `why_all`."""

        def choose_parts(stamps: Mapping[str, str]) -> Set[str]:
            nonlocal why_all
            if self.old and delivery.lookups != self.manifest.lookups:
                why_all = why_all or "a --lookup table has changed"
            return set(stamps) if why_all else self.manifest.parts_to_read(stamps, extracts)

        delivery = Delivery(choose_parts, self.roles.date)
        try:
            delta = self._read_delivery(delivery)
        except InputError as error:
            if not delivery.is_partial:
                raise
            # Some lines may be ambiguous or useless alone. The whole source has the last word.
            reason = f"what has changed could not be used alone: {str(error).rstrip('.')}"
            raise _ReadMoreError(why_all=reason) from None
        return replace(delta, parts_read=tuple(delivery.read), why_all_read=why_all)

    def _read_delivery(self, delivery: Delivery) -> Delta:
        source = replace(self.source, delivery=delivery)
        try:
            with open_lines(self.workspace, self.workspace.engine, source, self.roles) as lines:
                return self._delta_from_lines(lines, delivery)
        except NothingNewError:  # Parts may still have gone, or the window have moved.
            return Delta(self._plan(self.manifest, delivery, None, []), self.old, None)

    def _delta_from_lines(self, lines: Lines, delivery: Delivery) -> Delta:
        """Check the lines, compare their partitions with the manifest, and encode the new ones."""
        engine, manifest, old = self.workspace.engine, self.manifest, self.old
        encoder = LineEncoder(engine, lines, delivery.read, self.roles.is_for_load)
        if not delivery.is_partial:
            if encoder.stored_types != manifest.types:  # New pieces could not join the old.
                manifest, old = Manifest(manifest.settings, types=encoder.stored_types), None
            manifest = _note_full_reading(manifest, lines, delivery)
        elif reason := invalidation.why_inference_differs(manifest, delivery, encoder.stored_types):
            raise _ReadMoreError(why_all=reason)
        # The pieces show whether the check could find anything. That saves a pass over a whole source.
        defers_check = not manifest.has_suspect_baskets and not delivery.is_partial
        if lines.needs_checking and not defers_check:
            lines.check_baskets(by_customer=False)
        with self.workspace.progress.step("checksums") as step:
            partitions = encoder.checksum_partitions()
            step.detail = counted(count_lines(partitions), "line")
        plan = self._plan(manifest, delivery, encoder, partitions)
        if not plan.added:
            return Delta(plan, old, None)
        with self.workspace.progress.step("new lines") as step:
            new_lines = encoder.added_lines(plan.added, partitions)
            new = encoder.encode(new_lines, old.spellings if old else None, self.blocks)
            step.detail = counted(new_lines.rows, "line")
        if lines.needs_checking and defers_check and pieces.has_suspect_baskets(engine, Delta(plan, old, new)):
            lines.check_baskets(by_customer=False)
            plan = replace(plan, manifest=replace(plan.manifest, has_suspect_baskets=True))
        return Delta(plan, old, new)

    def _plan(
        self, manifest: Manifest, delivery: Delivery, encoder: LineEncoder | None, partitions: Sequence[Partition]
    ) -> PartitionPlan:
        """Plan the partitions. The last two arguments describe what was read, and the manifest all else."""
        extract_of = encoder.extract_of if encoder else {}
        unread_parts = {part: manifest.parts[part] for part in delivery.stamps.keys() - extract_of.keys()}
        read_parts = {part: [delivery.stamps[part], extract] for part, extract in extract_of.items()}
        unread = {extract for _, extract in unread_parts.values()}
        left_out = {extract: count for extract, count in manifest.returns_left_out.items() if extract in unread}
        if encoder:  # The reader gives one count for all that it read.
            left_out[encoder.extracts[0]] = encoder.lines.returns_left_out
        manifest = replace(manifest, parts=unread_parts | read_parts, returns_left_out=left_out)
        plan = plan_partitions(manifest, unread, partitions, self.roles.window)
        if plan.missing_extracts:
            raise _ReadMoreError(plan.missing_extracts)
        if not plan.manifest.partitions:
            raise InputError("No line is left.")
        return plan

    def _overlapping_extracts(self, delta: Delta) -> set[str]:
        """Choose unread extracts that may be copies of the new lines, or may use their keys for other baskets."""
        if not (delta.new and delta.parts_read):
            return set()
        manifest, shared_baskets = delta.plan.manifest, Counter[str]()
        read = {manifest.parts[part][1] for part in delta.parts_read}
        for each in manifest.partitions:
            if each.extract not in read and (count := delta.overlaps.get(each.id)):
                shared_baskets[each.extract] += count
        is_checked = self.roles.can_check_baskets or self.roles.is_for_load
        if is_checked or shared_baskets.total() > _SUSPECT_OVERLAP * delta.new.table.rows:
            return {extract for extract, _ in shared_baskets.most_common(_MAX_OVERLAPPING_EXTRACTS)}
        return set()


def _note_full_reading(manifest: Manifest, lines: Lines, delivery: Delivery) -> Manifest:
    """Record in the manifest what only a reading of the whole source can show."""
    return replace(
        manifest,
        keys=lines.keys.key_columns,
        by=lines.keys.by,
        source_names=lines.source_names,
        source_columns=lines.source_columns,
        has_text=lines.has_text,
        lookups=delivery.lookups,
        readings=sorted(delivery.readings),
    )
