-- One row per method. The intervals are at 95%: Wilson's for the hit rate, and for precision the normal one of a ratio.
-- The p-value is McNemar's, from the cases that only one of this method and ours hit. `tail` is Abramowitz and Stegun's 26.2.19.
WITH summed AS (
    SELECT
        method,
        count(*) AS cases,
        count(*) FILTER (hits > 0) / cases AS hit_rate,
        sum(hits) / nullif(sum(suggestions), 0) AS precision,
        sum(hits * hits) - 2 * precision * sum(hits * suggestions) + precision ** 2 * sum(suggestions * suggestions) AS squares,
        1.96 * sqrt(greatest(squares, 0) * cases / greatest(cases - 1, 1)) / sum(suggestions) AS spread,
        any_value(coverage) AS coverage,
        greatest(abs(sum((hits > 0)::INTEGER - (ours > 0)::INTEGER)) - 1, 0)
            / sqrt(greatest(count(*) FILTER ((hits > 0) <> (ours > 0)), 1)) AS z
    FROM $hits JOIN (SELECT case_id, hits AS ours FROM $hits WHERE method = $ours) USING (case_id)
    GROUP BY method
),
bounded AS (
    SELECT
        *,
        (hit_rate + 1.9208 / cases) / (1 + 3.8416 / cases) AS centre,
        1.96 * sqrt((hit_rate * (1 - hit_rate) + 0.9604 / cases) / cases) / (1 + 3.8416 / cases) AS reach,
        (1 + z * (0.049867347 + z * (0.0211410061 + z * (0.0032776263 + z * (0.0000380036 + z * (0.0000488906 + z * 0.000005383))))))
            ** -16 AS tail
    FROM summed
)
SELECT
    method,
    cases,
    hit_rate,
    precision,
    coverage,
    greatest(centre - reach, 0) AS hit_rate_low,
    least(centre + reach, 1) AS hit_rate_high,
    precision - least(spread, precision) AS precision_low,
    precision + least(spread, 1 - precision) AS precision_high,
    CASE WHEN method <> $ours THEN tail END AS p_value
FROM bounded
ORDER BY method <> $ours, hit_rate DESC, method
