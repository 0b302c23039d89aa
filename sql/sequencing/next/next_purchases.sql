-- One row per pair that is beyond chance, with a test of its order among the customers who tried both, either way round.
WITH counted AS (
    SELECT
        pairs.*,
        forward.median_days,
        coalesce(backward.customers, 0) AS reverse_customers,
        pairs.count + reverse_customers AS both_ways,
        -- The share who would try them in this order if each customer's days were shuffled.
        (forward.this_order_by_chance + coalesce(backward.other_order_by_chance, 0)) / both_ways AS shuffled_share,
        -- The seasons may raise the odds of this order further.
        greatest(expected, reverse_expected) * shuffled_share AS weight,
        weight / (weight + reverse_expected * (1 - shuffled_share)) AS chance_share
    FROM $pairs AS pairs
    JOIN $details AS forward USING (first_id, next_id)
    LEFT JOIN $details AS backward ON backward.first_id = pairs.next_id AND backward.next_id = pairs.first_id
),
tested AS (
    SELECT
        *,
        CASE
            WHEN count < $about_as_common * reverse_customers THEN 'either way'
            WHEN count <= both_ways * chance_share THEN 'unproven'
            -- Chernoff's bound on the surprisal of so uneven a split.
            WHEN count * ln(count / both_ways / chance_share)
                + reverse_customers * ln(greatest(reverse_customers, 1) / both_ways / (1 - chance_share))
                >= critical_value THEN 'proven'
            ELSE 'unproven'
        END AS ordering,
        round(count * ln(count / expected) - count + expected, 6) AS evidence
    FROM counted
)
SELECT
    $groups
    row_number() OVER (PARTITION BY a.group_id ORDER BY ordering <> 'proven', evidence DESC, first_id, next_id) AS rank,
    a.item,
    b.item AS next_item,
    a.label,
    b.label AS next_label,
    a.new_buyers,
    tested.count AS customers,
    expected,
    tested.count / expected AS adjusted_lift,
    tested.median_days,
    reverse_customers,
    ordering
FROM tested
JOIN $items AS a ON a.sequence_id = first_id
JOIN $items AS b ON b.sequence_id = next_id
ORDER BY a.group_id, rank
