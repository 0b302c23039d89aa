-- One row per antecedent whose items all occur in the new baskets. Its path lists their ids, from the rarest.
WITH members AS (
    SELECT group_text, antecedent, unnest(antecedent) AS item
    FROM (SELECT DISTINCT group_text, antecedent FROM $rules) AS distinct_antecedents
)
SELECT group_text, antecedent, list_reverse_sort(list(item_id)) AS path
FROM members JOIN $new_items USING (group_text, item)
GROUP BY group_text, antecedent
HAVING count(*) = len(antecedent)
