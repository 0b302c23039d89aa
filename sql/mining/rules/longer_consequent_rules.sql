-- One row per confident rule made by moving one more item to the right. That never raises confidence, so only
-- confident rules need growing. Items move in descending order, so that each rule is made once.
-- Joins as written: a rule must meet its antecedent's subsets before any consequent.
WITH grown AS (
    SELECT rules.itemset_id, rules.length, rules.count, rules.consequent_id, subsets.item_id, subset_id, subset_count
    FROM $rules AS rules
    JOIN $subsets AS subsets ON subsets.itemset_id = rules.antecedent_id AND subsets.item_id < rules.moved_item
    WHERE $could_be_strong
),
confident AS (
    SELECT * FROM grown WHERE $is_confident
)
SELECT
    confident.itemset_id,
    confident.length,
    subset_id AS antecedent_id,
    consequent.itemset_id AS consequent_id,
    confident.item_id AS moved_item,
    confident.count,
    subset_count AS antecedent_count
FROM confident
JOIN $frequent_itemsets AS consequent ON consequent.prefix_id = consequent_id AND consequent.item_id = confident.item_id
