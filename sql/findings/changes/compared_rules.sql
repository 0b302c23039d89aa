-- One row per rule that any sample found, with the numbers of its antecedent's items, and of all its items.
WITH rules AS (
    SELECT row_number() OVER () AS rule_id, *
    FROM (SELECT antecedent, consequent, arg_min(rule, sample_id) AS rule FROM $mined_rules GROUP BY antecedent, consequent)
),
numbered AS (
    SELECT rule_id, list_sort(list(id) FILTER (is_left)) AS left_ids, list_sort(list(id)) AS item_ids
    FROM (
        SELECT rule_id, unnest(antecedent) AS item, true AS is_left FROM rules
        UNION ALL
        SELECT rule_id, unnest(consequent), false FROM rules
    )
    JOIN $shared_ids USING (item)
    GROUP BY rule_id
)
SELECT * FROM rules JOIN numbered USING (rule_id)
