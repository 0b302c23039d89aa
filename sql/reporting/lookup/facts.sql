-- One row per fact on an item that is asked for, in order, with the number of all that item's facts on the topic last.
-- Every item has room for as many, which is the most that keeps within the limit, and never fewer than one.
WITH facts AS (
    $facts
)
SELECT * EXCLUDE (place), count(*) OVER (PARTITION BY item)
FROM facts
WHERE item IN (SELECT item FROM $items)
QUALIFY place = 1 OR count(*) OVER (ORDER BY place) <= $most
ORDER BY item, place
