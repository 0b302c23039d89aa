-- One row per period and number of items that a visit's customer had tried before, with the cell of such visits. A
-- period's cells are its stages, from the customers who had tried the fewest, and each has about as many new items.
WITH ranked AS (
    SELECT
        *,
        least(greatest(sum(visits) OVER whole_period // $visits_per_cell, 1), $most_stages) AS stages,
        sum(new_items) OVER (PARTITION BY group_id, period ORDER BY known_items) - new_items AS new_items_below,
        sum(new_items) OVER whole_period AS period_items
    FROM ($totals)
    WINDOW whole_period AS (PARTITION BY group_id, period)
),
staged AS (
    SELECT *, CAST(period * $most_stages + new_items_below * stages // period_items AS INTEGER) AS cell FROM ranked
)
SELECT group_id, period, known_items, cell, CAST(sum(new_items) OVER (PARTITION BY group_id, cell) AS DOUBLE) AS cell_items
FROM staged
