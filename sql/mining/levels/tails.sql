-- One row per line whose item is from $first to $last, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT $of_basket CAST(list_filter(item_ids, lambda id: id <= $last) AS UINTEGER[]) AS kept_ids FROM $baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT *, unnest(kept_ids) AS first_item FROM trimmed
),
placed AS (
    SELECT *, list_position(kept_ids, first_item) AS place FROM lines WHERE first_item >= $first
)
SELECT $of_line first_item, kept_ids[1:place - 1] AS partners
FROM placed
