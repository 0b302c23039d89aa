"""Sets how much the report may hold."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ReportLimits:
    """The largest size of the file, and the most rules, points and items that it takes from one analysis."""

    # What most mail servers let through.
    file_bytes: int = 10_000_000
    table_rules: int = 10_000
    plotted_rules: int = 3_000
    plotted_points: int = 5_000
    lookup_items: int = 8_000
    # The rows of any list or table that can be browsed.
    listed_rows: int = 500
    compared_rules: int = 2_000
    compared_groups: int = 100

    def scaled(self, share: float) -> "ReportLimits":
        """Keep only this share of the rules, points and items, but always enough to be worth showing."""
        return replace(
            self,
            table_rules=max(100, int(self.table_rules * share)),
            plotted_rules=max(100, int(self.plotted_rules * share)),
            plotted_points=max(300, int(self.plotted_points * share)),
            lookup_items=max(50, int(self.lookup_items * share)),
            # Lists are small beside the rest, so they start to shrink later.
            listed_rows=min(self.listed_rows, max(30, int(self.listed_rows * share * 2))),
            compared_rules=max(100, int(self.compared_rules * share)),
        )
