"""The new lines, from reading as little of the source as is sound."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales import reading
from pipeline.sales.blocks import Blocks
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Roles
from pipeline.sales.stored import coding, pieces, soundness
from pipeline.sales.stored.coding import Added
from pipeline.sales.stored.memo import Memo, Plan, Slice, planned
from pipeline.sources.delivery import Delivery, NothingNewError
from pipeline.sources.source import Source
from pipeline.statements import Sql, sql
from pipeline.text import counted

# New lines are read again beside so many of the old batches that share their baskets, for the reader's checks.
_WITNESSES = 3


@dataclass(frozen=True)
class Arrival:
    plan: Plan
    added: Added | None
    # The stored tables, or none if their lines are of no more use.
    stored: Mapping[str, Sql]
    # The parts that were read, and why all were, if that was not for having changed.
    read: Sequence[str] = ()
    why_all: str | None = None
    # For each slice that stays, and has a piece of a basket that changes: how many of the new baskets it has.
    near: Mapping[int, int] | None = None


class _AgainError(Exception):
    """More must be read: these batches too or, for this reason, everything."""

    def __init__(self, also: Set[str] = frozenset(), why_all: str | None = None) -> None:
        self.also, self.why_all = also, why_all


@dataclass(frozen=True)
class Reader:
    workspace: Workspace
    source: Source
    roles: Roles
    blocks: Blocks
    memo: Memo
    # The stored tables, by their names in `schema.Store`. With none, there was no earlier run.
    stored: Mapping[str, Sql]

    def arrival(self) -> Arrival:
        engine, also, witnesses = self.workspace.engine, set[str](), set[str]()
        why_all = soundness.why_parts_depend(engine, self.source, self.roles)
        why_all = why_all or soundness.why_types_may_change(self.memo)
        while True:
            try:
                arrival = self._attempt(also | witnesses, why_all)
            except _AgainError as again:
                also, why_all = also | again.also, again.why_all
                continue
            if arrival.stored:
                near = pieces.near_slices(engine, arrival.stored, arrival.added, arrival.plan.removed)
                arrival = replace(arrival, near=near)
            if witnesses or not (witnesses := self._witnesses(arrival)):
                return arrival

    def _attempt(self, also: Set[str], why_all: str | None) -> Arrival:
        def choose(stamps: Mapping[str, str]) -> Set[str]:
            nonlocal why_all
            if self.stored and delivery.lookups != self.memo.lookups:
                why_all = why_all or "a --lookup table has changed"
            return set(stamps) if why_all else self.memo.to_read(stamps, also)

        delivery = Delivery(choose, self.roles.date)
        try:
            return replace(self._read(delivery), read=delivery.read, why_all=why_all)
        except InputError as error:
            if not delivery.is_partial:
                raise
            # Some lines may be ambiguous or useless alone. The whole source has the last word.
            raise _AgainError(why_all=f"what has changed could not be used alone: {str(error).rstrip('.')}") from None

    def _read(self, delivery: Delivery) -> Arrival:
        source = replace(self.source, delivery=delivery)
        try:
            with reading.lines(self.workspace, self.workspace.engine, source, self.roles) as lines:
                return self._of_lines(lines, delivery)
        except NothingNewError:
            return Arrival(self._plan(self.memo, delivery, {}, [], {}), None, self.stored)

    def _of_lines(self, lines: Lines, delivery: Delivery) -> Arrival:
        engine, memo, stored = self.workspace.engine, self.memo, self.stored
        types = engine.columns(sql("FROM $lines", lines=lines.view))
        kept = coding.stored_types(types, self.roles)
        if not delivery.is_partial:
            if kept != memo.types:
                memo, stored = Memo(memo.settings, types=kept), {}
            memo = _as_read(memo, lines, delivery)
        elif why := soundness.why_read_otherwise(memo, delivery, kept):
            raise _AgainError(why_all=why)
        # The new pieces show whether the checks could find anything, which saves a pass over a whole source.
        shows_signs = not memo.has_signs and (self.roles.keeps_all or not self.roles.store)
        is_checked_later = shows_signs and not delivery.is_partial
        if lines.needs_checking and not is_checked_later:
            lines.check_baskets(by_customer=False)
        batches = delivery.read if "part" in types else delivery.read[:1] or [""]
        batch_of = {part: part if "part" in types else batches[0] for part in delivery.read}
        with self.workspace.progress.step("checksums") as step:
            found = coding.slices(engine, lines, list(types), batches)
            step.detail = counted(sum(each.lines for each in found), "line")
        plan = self._plan(memo, delivery, batch_of, found, {batches[0]: lines.returns_left_out})
        if not plan.added:
            return Arrival(plan, None, stored)
        with self.workspace.progress.step("new lines") as step:
            sliced = coding.sliced(
                engine, lines, list(types), batches, found, plan.added, keeps_all=self.roles.keeps_all
            )
            added = coding.coded(engine, lines, sliced, kept, stored.get("spellings"), self.blocks)
            step.detail = counted(sliced.rows, "line")
        if lines.needs_checking and is_checked_later and pieces.have_signs(engine, stored, added, plan.removed, kept):
            lines.check_baskets(by_customer=False)
            plan = replace(plan, memo=replace(plan.memo, has_signs=True))
        return Arrival(plan, added, stored)

    def _plan(
        self,
        memo: Memo,
        delivery: Delivery,
        batch_of: Mapping[str, str],
        found: Sequence[Slice],
        hidden: Mapping[str, int],
    ) -> Plan:
        unread = {part: memo.parts[part] for part in delivery.stamps.keys() - batch_of.keys()}
        parts = unread | {part: [delivery.stamps[part], batch] for part, batch in batch_of.items()}
        batches = {batch for _, batch in unread.values()}
        hidden = {**{batch: count for batch, count in memo.hidden.items() if batch in batches}, **hidden}
        plan = planned(replace(memo, parts=parts, hidden=hidden), batches, found, self.roles.window)
        if plan.lacking:
            raise _AgainError(plan.lacking)
        if not plan.memo.slices:
            raise InputError("No line is left.")
        return plan

    def _witnesses(self, arrival: Arrival) -> set[str]:
        """Unread parts that may be copies of the new lines, or may use their basket keys for other baskets."""
        if not (arrival.added and arrival.near):
            return set()
        read, shared = {arrival.plan.memo.parts[part][1] for part in arrival.read}, Counter[str]()
        for each in arrival.plan.memo.slices if read else ():
            if each.batch not in read and arrival.near.get(each.number):
                shared[each.batch] += arrival.near[each.number]
        is_checked = any(
            (self.roles.amount, self.roles.date, self.roles.customer, self.roles.store, self.roles.keeps_all)
        )
        is_suspect = is_checked or shared.total() * 4 > arrival.added.pieces.rows
        return {batch for batch, _ in shared.most_common(_WITNESSES * bool(is_suspect))}


def _as_read(memo: Memo, lines: Lines, delivery: Delivery) -> Memo:
    """With what a reading of the whole source has shown."""
    return replace(
        memo,
        keys=lines.keys.keys,
        by=lines.keys.by,
        source_names=lines.source_names,
        source_columns=lines.source_columns,
        has_text=lines.has_text,
        lookups=delivery.lookups,
        readings=sorted(delivery.readings),
    )
