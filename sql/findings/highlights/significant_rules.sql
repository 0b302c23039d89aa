-- One row per set of items that could be a highlight, as its most confident rule that has no fee, has a lift above 1,
-- is beyond chance and beats each rule with one item fewer. `baseline` is the baskets that the best of those
-- explanations would give it.
-- Baskets are taken to be independent here. Allowing for customers can only rule more out.
-- Joins as written: a view of several levels has no size that the planner can see.
WITH above_chance AS (
    SELECT *
    FROM (
        SELECT rules.*, critical_value, 1 AS dispersion, error, rules.count / adjusted_lift AS baseline
        FROM $rules AS rules
        JOIN $itemsets AS itemsets ON itemsets.itemset_id = rules.itemset_id
        JOIN $expected_counts AS expected_counts ON expected_counts.itemset_id = rules.itemset_id
        JOIN $items AS items ON items.item_id = moved_item
        JOIN $critical_values AS critical_values ON critical_values.group_key = items.group_key AND critical_values.length = itemsets.length
        WHERE CAST(rules.count AS DOUBLE) * items.baskets > CAST(antecedent_count AS DOUBLE) * consequent_count
    )
    ANTI JOIN $redundant_rules USING (itemset_id, consequent_id)
    ANTI JOIN (SELECT itemset_id FROM $subsets JOIN $items USING (item_id) WHERE is_fee) USING (itemset_id)
    WHERE $is_above_chance
),
-- A simpler rule lacks one item of either side.
sides AS (
    SELECT itemset_id, consequent_id, antecedent_id AS side_id, consequent_id AS other_id FROM above_chance
    UNION ALL
    SELECT itemset_id, consequent_id, consequent_id, antecedent_id FROM above_chance
),
shortened AS (
    SELECT sides.*, item_id, subset_id AS part_id
    FROM $subsets AS subsets JOIN sides ON subsets.itemset_id = side_id
    WHERE subset_id > 0
),
simpler AS (
    SELECT shortened.itemset_id, consequent_id, max(whole.ratio / (part.ratio * other.ratio)) AS simpler_lift
    FROM $subsets AS subsets
    JOIN shortened ON shortened.itemset_id = subsets.itemset_id AND shortened.item_id = subsets.item_id
    JOIN $expected_counts AS whole ON whole.itemset_id = subset_id
    JOIN $expected_counts AS part ON part.itemset_id = part_id
    JOIN $expected_counts AS other ON other.itemset_id = other_id
    GROUP BY ALL
),
above_simpler AS (
    SELECT *
    FROM (
        SELECT above_chance.* REPLACE (baseline * greatest(simpler_lift, 1) AS baseline)
        FROM above_chance LEFT JOIN simpler USING (itemset_id, consequent_id)
    )
    WHERE $is_above_chance
),
members AS (
    SELECT itemset_id, list_sort(list(item_id)) AS item_ids, CASE WHEN count(category) = count(*) THEN list(category) END AS categories
    FROM $subsets JOIN $items USING (item_id)
    WHERE itemset_id IN (SELECT unnest([antecedent_id, consequent_id]) FROM above_simpler)
    GROUP BY itemset_id
)
SELECT above_simpler.*, lhs.item_ids AS left_ids, rhs.item_ids AS right_ids, NOT list_has_any(lhs.categories, rhs.categories) AS is_across
FROM above_simpler
JOIN members AS lhs ON lhs.itemset_id = antecedent_id
JOIN members AS rhs ON rhs.itemset_id = consequent_id
QUALIFY row_number() OVER (PARTITION BY above_simpler.itemset_id ORDER BY antecedent_count, rhs.item_ids DESC) = 1
