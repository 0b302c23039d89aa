-- One row per method, with its hit rate, precision and coverage. The hit rate's interval is Wilson's, and precision's is
-- the normal one of a ratio. The p-value is McNemar's, from the recipients for whom only one of this method and ours hit.
WITH our_hits AS (
    SELECT recipient_id, hits > 0 AS is_our_hit FROM $hits WHERE method = $our_method
),
measures AS (
    SELECT
        method,
        count(*) AS cases,
        count(*) FILTER (hits > 0) / cases AS hit_rate,
        sum(hits) / nullif(sum(suggestions), 0) AS precision,
        sum(hits * hits) - 2 * precision * sum(hits * suggestions) + precision ** 2 * sum(suggestions * suggestions)
            AS squared_residuals,
        $critical_z * sqrt(greatest(squared_residuals, 0) * cases / greatest(cases - 1, 1)) / sum(suggestions)
            AS precision_margin,
        any_value(items) AS items,
        greatest(abs(count(*) FILTER (hits > 0) - count(*) FILTER (is_our_hit)) - 1, 0)
            / sqrt(greatest(count(*) FILTER ((hits > 0) <> is_our_hit), 1)) AS z
    FROM $hits JOIN our_hits USING (recipient_id)
    GROUP BY method
),
intervals AS (
    SELECT
        *,
        (hit_rate + $z_squared / 2 / cases) / (1 + $z_squared / cases) AS wilson_centre,
        $critical_z * sqrt((hit_rate * (1 - hit_rate) + $z_squared / 4 / cases) / cases) / (1 + $z_squared / cases)
            AS wilson_margin,
        -- Both tails of the normal distribution beyond z, by Abramowitz and Stegun's formula 26.2.19.
        (1 + z * (0.049867347 + z * (0.0211410061 + z * (0.0032776263 + z * (0.0000380036 + z * (0.0000488906 + z * 0.000005383))))))
            ** -16 AS normal_tails
    FROM measures
)
SELECT
    method,
    cases,
    hit_rate,
    precision,
    items / $item_count AS coverage,
    greatest(wilson_centre - wilson_margin, 0) AS hit_rate_low,
    least(wilson_centre + wilson_margin, 1) AS hit_rate_high,
    precision - least(precision_margin, precision) AS precision_low,
    precision + least(precision_margin, 1 - precision) AS precision_high,
    CASE WHEN method <> $our_method THEN normal_tails END AS p_value,
    items
FROM intervals
ORDER BY method <> $our_method, hit_rate DESC, method
