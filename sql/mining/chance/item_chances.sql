-- One row per frequent item. For each band it has its baskets (term), its share of them (link), and how far it makes
-- any other item more or less likely (pull).
WITH held AS (
    SELECT item_id, items.count AS total, bands.*, counts.count
    FROM $band_counts AS counts
    JOIN $items AS items USING (item_id)
    JOIN $size_bands AS bands ON bands.group_key = items.group_key AND bands.band = counts.band
),
-- Both variances of size are times the square of the baskets: the real one, and that of unrelated items.
variances AS (
    SELECT
        group_key,
        band,
        CAST(any_value(squares * baskets - sizes * sizes) AS DOUBLE) AS real,
        CAST(sum(CAST(count AS HUGEINT) * (baskets - count)) AS DOUBLE) AS unrelated
    FROM held
    GROUP BY group_key, band
),
shares AS (
    SELECT
        item_id,
        total,
        band,
        count,
        count / baskets AS share,
        CASE
            WHEN unrelated = 0 OR band = $any_size THEN 0
            ELSE (real - unrelated) / unrelated * baskets / unrelated * (baskets - count)
        END AS pull
    FROM held
    JOIN variances USING (group_key, band)
    WHERE item_id IN (SELECT item_id FROM $level)
)
SELECT
    item_id AS itemset_id,
    0 AS prefix_id,
    item_id,
    $columns
    total AS count
FROM shares
GROUP BY item_id, total
