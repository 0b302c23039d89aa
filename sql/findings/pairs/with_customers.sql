-- One row per counted pair, with its customers and its dispersion. Each of a customer's baskets but the first is a repeat.
-- Joins as written: the pairs must stream past the smaller tables.
WITH totals AS (
    SELECT
        pairs.*, all_lines, concentration,
        known - coalesce(repeats, 0) AS customers,
        known + coalesce(further_squares, 0) AS squares
    FROM $pairs AS pairs
    LEFT JOIN $repeats AS repeats ON repeats.prefix_id = pairs.prefix_id AND repeats.item_id = pairs.item_id
    JOIN $groups AS groups ON groups.item_id = pairs.prefix_id
)
SELECT prefix_id, item_id, count, revenue, CAST(customers AS INTEGER) AS customers, $dispersion AS dispersion
FROM totals
