-- One row per case from $first to $last and item among its best: by the item's base, plus its weights from all that the
-- case holds. The sums are of whole numbers, so no order of adding can break a tie. A held item is sunk by its own row.
-- Joins as written: the cases must stream past the weights.
WITH held AS NOT MATERIALIZED (
    SELECT * FROM $held WHERE case_id BETWEEN $first AND $last
),
terms AS (
    SELECT case_id, suggested, CAST(strength AS BIGINT) * weight AS term FROM held JOIN $weights USING (item_id)
    UNION ALL
    SELECT case_id, item_id, -1e15::BIGINT FROM held
),
sums AS (
    SELECT case_id, suggested, CAST(sum(term) AS BIGINT) AS total FROM terms GROUP BY case_id, suggested
),
best AS (
    SELECT case_id, max((total + base) * $room + $room - 1 - suggested, $top) AS packs
    FROM sums JOIN $items ON item_id = suggested
    WHERE total + base > 0
    GROUP BY case_id
)
SELECT case_id, CAST($room - 1 - packed % $room AS INTEGER) AS item_id, rank, packed // $room / $unit AS score
FROM (SELECT case_id, unnest(packs) AS packed, generate_subscripts(packs, 1) AS rank FROM best)
