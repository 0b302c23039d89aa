-- One row per item, or category, that is among those that rose most or fell most. Each has the number and the total change
-- of all that pass the test.
WITH summed AS (
    SELECT
        $name AS name,
        -- Decimals add up to the same in any order.
        sum(CAST(before AS DECIMAL(38, 8))) AS before,
        sum(CAST(after AS DECIMAL(38, 8))) AS after
    FROM $movers
    WHERE $test
    GROUP BY ALL
),
ranked AS (
    SELECT
        *,
        count(*) OVER () AS items,
        sum(after - before) OVER () AS total,
        row_number() OVER (PARTITION BY after > before ORDER BY abs(after - before) DESC, name) AS place
    FROM summed
)
SELECT name, before::DOUBLE AS before, after::DOUBLE AS after, (after - before)::DOUBLE AS change, items, total::DOUBLE AS total
FROM ranked
WHERE place <= $most AND ranked.after <> ranked.before
ORDER BY change DESC, name
