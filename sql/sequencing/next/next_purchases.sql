-- One row per pair that significantly more customers tried, one after the other, than chance would give.
WITH tested AS (
    SELECT *, $surprisal AS surprisal FROM (SELECT *, 1 AS dispersion, $error AS error FROM $pairs)
),
ranked AS (
    SELECT *, count(*) OVER (PARTITION BY group_id ORDER BY surprisal DESC) AS place FROM tested
),
-- Benjamini and Hochberg: a group's k strongest pass if each has a p-value within k times the critical one.
passed AS (
    SELECT
        *,
        count + reverse_customers AS both_ways,
        shuffled / both_ways AS shuffled_share,
        -- Of those who tried both, the share who would by chance take this order. The seasons may raise its odds.
        greatest(rough_expected, reverse_expected) * shuffled_share AS weight,
        weight / (weight + reverse_expected * (1 - shuffled_share)) AS chance_share
    FROM ranked
    QUALIFY place <= max(place) FILTER (surprisal >= critical_value - ln(place)) OVER (PARTITION BY group_id)
),
ordered AS (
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
        END AS ordering
    FROM passed
)
SELECT
    $groups
    row_number() OVER (
        PARTITION BY a.group_id ORDER BY ordering <> 'proven', round(surprisal, 6) DESC, first_id, next_id
    ) AS rank,
    a.item,
    b.item AS next_item,
    a.label,
    b.label AS next_label,
    a.new_buyers - had_it AS new_buyers,
    ordered.count AS customers,
    expected,
    ordered.count / expected AS adjusted_lift,
    ordered.median_days,
    reverse_customers,
    ordering
FROM ordered
JOIN $items AS a ON a.sequence_id = first_id
JOIN $items AS b ON b.sequence_id = next_id
ORDER BY a.group_id, rank
