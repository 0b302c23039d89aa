-- One row per contingency table (with_both, left_only, right_only, neither), with the probabilities of at least, and of
-- at most, so many baskets with both sides.
-- Fisher's test sums the tables from this one outwards. Each term is the last times a ratio of cells, so the sum runs
-- towards whichever end makes the terms shrink, and stops when the rest is below double precision.
-- This is part of a stored view, and has no WITH of its own: DuckDB 1.4.0 and 1.4.1 read only a view's outermost one.
SELECT
    *,
    least(CASE WHEN is_upper THEN tail ELSE 1 - tail + first_term END, 1) AS at_least,
    least(CASE WHEN is_upper THEN 1 - tail + first_term ELSE tail END, 1) AS at_most
FROM (
    SELECT
        *,
        -- Horner's rule, from the last term back. The list starts with the 1 that the sum grows from.
        first_term * list_reduce(
            list_prepend(CAST(1 AS DOUBLE), CAST(range(CAST(terms AS BIGINT) - 1, -1, -1) AS DOUBLE[])),
            lambda total, j: 1 + total * (falling_a - j) * (falling_b - j) / ((rising_a + j) * (rising_b + j))
        ) AS tail
    FROM (
        SELECT
            *,
            with_both * neither >= left_only * right_only AS is_upper,
            CASE WHEN is_upper THEN left_only ELSE with_both END AS falling_a,
            CASE WHEN is_upper THEN right_only ELSE neither END AS falling_b,
            CASE WHEN is_upper THEN with_both ELSE left_only END + 1 AS rising_a,
            CASE WHEN is_upper THEN neither ELSE right_only END + 1 AS rising_b,
            exp(
                lgamma(with_both + left_only + 1) + lgamma(right_only + neither + 1) + lgamma(with_both + right_only + 1)
                + lgamma(left_only + neither + 1) - lgamma(with_both + left_only + right_only + neither + 1)
                - lgamma(with_both + 1) - lgamma(left_only + 1) - lgamma(right_only + 1) - lgamma(neither + 1)
            ) AS first_term,
            -ln(greatest(falling_a * falling_b / (rising_a * rising_b), 1e-30)) AS decay,
            1 / greatest(falling_a, 1) + 1 / greatest(falling_b, 1) + 1 / rising_a + 1 / rising_b AS decay_growth,
            CASE
                WHEN first_term = 0 THEN 0
                ELSE least(falling_a, falling_b, 8 + 1.3 * (sqrt(decay * decay + 60 * decay_growth) - decay) / decay_growth)
            END AS terms
        FROM $tables
    ) AS tails
) AS sums
