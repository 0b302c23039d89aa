"""Feature scaling, as Polars expressions.

frame.select(zscore("spend"), minmax("age"), log("visits"))
"""

import polars as pl

Column = str | pl.Expr
# Rounding may leave a long sum wrong by this share of its size. The allowance is capped, so that large values that lie
# close together, such as times, still differ.
_ROUNDING, _MAX_ROUNDING = 1e-14, 1e-7


def zscore(column: Column) -> pl.Expr:
    """Gives each value's distance from the mean, in sample standard deviations. A constant column becomes 0."""
    return scaled(column, "zscore", *parameters(column, "zscore"))


def minmax(column: Column) -> pl.Expr:
    """Scales the column to 0 at its minimum and 1 at its maximum. A constant column becomes 0."""
    return scaled(column, "minmax", *parameters(column, "minmax"))


def log(column: Column) -> pl.Expr:
    """Gives the z-score of sign(x) ln(1 + |x|), for features as skewed as spending."""
    return scaled(column, "log", *parameters(column, "log"))


def parameters(column: Column, method: str) -> tuple[pl.Expr, pl.Expr]:
    """Returns the centre and the scale that a method finds in a column. The scale of a constant column is exactly 0."""
    values = _transform(column, method)
    if method in ("none", "root"):
        return pl.lit(0.0), pl.lit(1.0)
    if method == "minmax":
        return values.min(), (values.max() - values.min()) * varies(column)
    # Measured from one of their own, large values that lie close together keep their digits.
    offsets = values - values.min()
    return values.min() + offsets.mean(), offsets.std().fill_null(0.0) * varies(column)


def varies(column: Column) -> pl.Expr:
    """Says whether the column's values differ by more than arithmetic's rounding, as 0.3 and 0.1 + 0.2 do."""
    values = _transform(column, "none")
    return values.max() - values.min() > (values.abs().max() * _ROUNDING).clip(upper_bound=_MAX_ROUNDING)


def scaled(column: Column, method: str, center: pl.Expr | float, scale: pl.Expr | float) -> pl.Expr:
    """Scales a column by a centre and a scale that were found before, perhaps in other rows."""
    divisor = pl.when(pl.lit(0.0) != scale).then(scale).otherwise(float("inf"))
    return (_transform(column, method) - center) / divisor + 0.0  # Adding 0 turns -0.0 into 0.0.


def _transform(column: Column, method: str) -> pl.Expr:
    values = (pl.col(column) if isinstance(column, str) else column).cast(pl.Float64)
    if method == "root":
        return values.sqrt()
    return values.sign() * values.abs().log1p() if method == "log" else values
