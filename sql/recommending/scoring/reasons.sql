-- One row per suggestion to the cases from $first to $last, with the held items that did most for it: up to three, each
-- worth at least a third of the first.
-- Joins as written: a suggestion must meet its case's few items before the weights.
WITH chosen AS NOT MATERIALIZED (
    SELECT * FROM $chosen WHERE case_id BETWEEN $first AND $last
),
strongest AS (
    SELECT case_id, chosen.item_id, max(CAST(strength AS BIGINT) * weight * $room + $room - 1 - held.item_id, 3) AS packs
    FROM (SELECT * FROM $held WHERE case_id BETWEEN $first AND $last) AS held
    JOIN (SELECT * FROM chosen WHERE score IS NOT NULL) AS chosen USING (case_id)
    JOIN $weights AS weights ON weights.item_id = held.item_id AND suggested = chosen.item_id
    WHERE CAST(strength AS BIGINT) * weight > 0
    GROUP BY case_id, chosen.item_id
)
SELECT
    chosen.*,
    [CAST($room - 1 - pack % $room AS INTEGER) FOR pack IN packs IF pack // $room * 3 >= packs[1] // $room] AS reasons
FROM chosen LEFT JOIN strongest USING (case_id, item_id)
