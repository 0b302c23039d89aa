-- One row per pair that sells together and has a lift above 1, as a rule from its rarer item. That is the more confident way.
SELECT
    [if(a.count <= b.count, a.item_id, b.item_id)] AS left_ids,
    [if(a.count <= b.count, b.item_id, a.item_id)] AS right_ids,
    pairs.count,
    least(a.count, b.count) AS antecedent_count,
    greatest(a.count, b.count) AS consequent_count,
    expected AS baseline,
    pairs.count / expected AS adjusted_lift,
    revenue,
    customers,
    round(CAST(dispersion AS DOUBLE), 2) AS dispersion,
    a.category <> b.category AS is_across,
    CAST(NULL AS BIGINT) AS rule_id
FROM $pairs AS pairs
JOIN $items AS a ON a.item_id = pairs.prefix_id
JOIN $items AS b ON b.item_id = pairs.item_id
WHERE direction = 1 AND CAST(pairs.count AS DOUBLE) * a.baskets > CAST(a.count AS DOUBLE) * b.count
