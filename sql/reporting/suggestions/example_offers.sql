-- One row for each of a few offers, of different items. The kinds take turns, as do the offers that have a personal
-- reason and those that have none. Only the first customers are read.
WITH first_offers AS (
    SELECT customer, rank, item, label, $kind AS kind, $reason AS reason, because IS NULL AS is_general
    FROM $table
    ORDER BY customer, rank
    LIMIT 1000
),
one_of_each_item AS (
    FROM first_offers WHERE reason IS NOT NULL QUALIFY row_number() OVER (PARTITION BY item ORDER BY customer) = 1
),
chosen AS (
    FROM one_of_each_item
    ORDER BY row_number() OVER (PARTITION BY kind, is_general ORDER BY rank, customer), kind, is_general
    LIMIT $most
)
SELECT customer, item, label, kind, reason FROM chosen ORDER BY customer, rank
