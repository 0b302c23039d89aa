-- One row per customer from $first to $last, and item that they have bought. `preference` and `short_term_count` count
-- their purchases of it, with older ones counting for less. Only repeats need all the columns.
WITH lines AS (
    SELECT days, long_term, short_term, recipient_id, unnest(item_ids) AS item_id
    FROM $visits
    WHERE recipient_id BETWEEN $first AND $last
),
summed AS (
    SELECT
        recipient_id,
        item_id,
        max(days) AS days_since_first,
        min(days) AS days_since_last,
        CAST(count(*) AS INTEGER) AS purchases,
        CAST(sum(long_term) AS DECIMAL(18, 8)) AS preference,
        CAST(sum(short_term) AS DECIMAL(18, 8)) AS short_term_count
    FROM lines
    GROUP BY recipient_id, item_id
)
SELECT $columns FROM summed
