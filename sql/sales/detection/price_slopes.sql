-- One row: how often an item's money stays steady as its quantity grows, and how often it grows too. Each quantity of an
-- item is set against the item's smallest. On logarithmic scales, a unit price has a slope of 0 and a total one of 1.
WITH levels AS (
    SELECT $item AS item, abs($units) AS units, median(abs($money)) AS money
    FROM $rows
    WHERE $units <> 0 AND $money <> 0 AND isfinite($units * $money)
    GROUP BY 1, 2
),
slopes AS (
    SELECT ln(money / first(money) OVER smallest_first) / nullif(ln(units / first(units) OVER smallest_first), 0) AS slope
    FROM levels
    WINDOW smallest_first AS (PARTITION BY item ORDER BY units)
)
SELECT count(*) FILTER (slope < 0.5) AS steady, count(*) FILTER (slope >= 0.5) AS growing
FROM slopes
