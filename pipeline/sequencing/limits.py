"""The checks that refuse a search for sequences that is too large. Nothing is ever cut off silently."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.guards.limits import ExplosionError, blame_group, refusal
from pipeline.mining.tuning import Tuning
from pipeline.statements import load, sql
from pipeline.text import counted

# A level of three items or more may take this many comparisons for each sequence that `--max-itemsets` allows or, if
# that is more, this many times those of level 2.
_COMPARISONS_PER_SEQUENCE, _TIMES_LEVEL_2 = 100, 5
# A sample of a level extends one in so many sequences, but at least this many. It decides only if it gives so many
# times the limit.
_STRIDE, _FEWEST_SAMPLED, _MARGIN = 50, 200, 1.25


@dataclass(frozen=True)
class SequenceLimits:
    """How large a search may be. Each check takes the levels so far, and raises `ExplosionError` if it fails."""

    engine: DuckDB
    max_sequences: int
    max_length: int
    # The columns of `--by`, and `CustomerHistories.groups`, so that a refusal can name the group that is to blame.
    by: Sequence[str]
    groups: WorkingTable

    def check_total(self, levels: Sequence[WorkingTable]) -> None:
        """Refuse if the levels have too many sequences already. The last level may be unfinished."""
        if (total := sum(level.rows for level in levels)) > self.max_sequences:
            finding = f"At level {len(levels)} there are over {total - 1:,} sequences"
            raise self._refusal(finding + self._blame(levels[-1]), levels[:-1])

    def check_work(self, levels: Sequence[WorkingTable]) -> None:
        """Refuse the next level if it would take too long even to count."""
        candidates, comparisons = self._next_level(levels)
        if comparisons > self._most_comparisons(levels):
            finding = (
                f"Level {len(levels) + 1} has {candidates:,} candidates, and to count them would take about "
                f"{comparisons / 1e6:,.0f} million comparisons, which is too many"
            )
            raise self._refusal(finding + self._blame(levels[-1]), levels)

    def stride_of_sample(self, levels: Sequence[WorkingTable], tuning: Tuning) -> int:
        """Say how thin a sample of the next level to count first. It is 0 if all is sure to fit, or quick to count."""
        candidates, comparisons = self._next_level(levels)
        may_explode = sum(level.rows for level in levels) + candidates > self.max_sequences * _MARGIN
        stride = min(_STRIDE, levels[-1].rows // _FEWEST_SAMPLED)
        return stride if may_explode and stride > 1 and comparisons > tuning.comparisons_worth_a_sample else 0

    def check_sample(self, levels: Sequence[WorkingTable], sample: WorkingTable, stride: int) -> None:
        """Refuse if a sample shows that the next level would be well over the limit."""
        if (total := sum(level.rows for level in levels) + sample.rows * stride) > self.max_sequences * _MARGIN:
            finding = f"A sample of level {len(levels) + 1} shows that there would be about {total:,} sequences"
            raise self._refusal(finding + self._blame(levels[-1]), levels)

    def _next_level(self, levels: Sequence[WorkingTable], min_count: int = 0) -> tuple[int, float]:
        """Count the candidates and the comparisons of the next level, if the threshold were raised to that."""
        query = "SELECT coalesce(sum(candidates), 0), coalesce(sum(comparisons), 0) FROM ($work)"
        work = load("sequencing/levels/work", level=levels[-1], min_count=min_count)
        candidates, comparisons = self.engine.row(sql(query, work=work))
        # Two items give a sequence in each order, and a third on one day.
        return round(candidates * (1.5 if len(levels) == 1 else 1)), comparisons

    def _most_comparisons(self, levels: Sequence[WorkingTable], min_count: int = 0) -> float:
        _, of_level_2 = self._next_level(levels[:1], min_count)
        return max(_COMPARISONS_PER_SEQUENCE * self.max_sequences, _TIMES_LEVEL_2 * of_level_2)

    def _refusal(self, finding: str, finished: Sequence[WorkingTable]) -> ExplosionError:
        """Word the error, with settings that the finished levels prove would fit."""
        remedies, next_length = [], len(finished) + 1
        if finished:
            shorter = f" --max-length {next_length}" if next_length < self.max_length else ""
            remedies.append(f"--min-count {self._safe_min_count(finished)}{shorter}")
        if len(finished) > 1:
            remedies.append(f"--max-length {len(finished)}")
        return refusal(finding, self.max_sequences, remedies)

    def _safe_min_count(self, levels: Sequence[WorkingTable]) -> int:
        """Find the lowest round threshold at which one more level fits, even if all its candidates are frequent."""
        (lowest,) = self.engine.row(sql("SELECT min(min_count) FROM $level", level=levels[0]))
        round_numbers = (each * 10**power for power in count() for each in (2, 3, 5, 7, 10, 15))
        return int(next(each for each in round_numbers if each > lowest and self._fits(levels, each)))

    def _fits(self, levels: Sequence[WorkingTable], min_count: int) -> bool:
        query = "SELECT count(*) FROM $level WHERE count >= $least"
        kept = sum(self.engine.row(sql(query, level=each, least=min_count))[0] for each in levels)
        candidates, comparisons = self._next_level(levels, min_count)
        return bool(
            kept + candidates <= self.max_sequences and comparisons <= self._most_comparisons(levels, min_count)
        )

    def _blame(self, level: WorkingTable) -> str:
        """Name the group with the most sequences, if there are groups."""
        if not self.by:
            return ""
        query = """SELECT group_key, customers FROM $level JOIN $groups USING (group_id)
            GROUP BY group_id, group_key, customers ORDER BY count(*) DESC, group_id LIMIT 1"""
        group_key, customers = self.engine.row(sql(query, level=level, groups=self.groups))
        return blame_group(self.by, group_key, counted(customers, "customer"))
