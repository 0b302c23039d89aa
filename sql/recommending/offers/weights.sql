-- One row per item and candidate that it points to most. The weight is the candidate's trial rate, times about the square
-- of how much likelier the item's customers are to have it. Twenty customers are added to an item's, against luck.
WITH says AS (
    SELECT item_id, sum(say) AS say, sum(recent_say) AS recent_say FROM $history GROUP BY item_id
),
items AS (
    SELECT * FROM $items JOIN says USING (item_id)
),
weighed AS (
    SELECT
        own.item_id,
        other.item_id AS suggested,
        (together / (own.say + 20 * (SELECT avg(say) FROM $history))) ** 2 * other.trial / other.recent_say ** 1.6 AS weight
    FROM $together AS met
    JOIN items AS own USING (by_owners)
    JOIN items AS other ON other.place = met.place
    WHERE together > 0 AND own.item_id <> other.item_id
),
best AS (
    SELECT item_id, unnest(max(CAST(weight / (SELECT max(weight) FROM weighed) * $unit AS BIGINT) * $room + suggested, $most)) AS pack
    FROM weighed
    GROUP BY item_id
)
SELECT item_id, CAST(pack % $room AS INTEGER) AS suggested, CAST(pack // $room AS INTEGER) AS weight
FROM best
