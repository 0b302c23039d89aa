-- One row per frequent item that is on enough recent lines to be in an itemset that has spanned the margin.
WITH by_spelling AS (
    SELECT spelling, count(*) AS lines FROM (SELECT unnest(spellings) AS spelling FROM $pieces) GROUP BY spelling
),
by_item AS (
    SELECT item_id, CAST(sum(lines) AS BIGINT) AS lines FROM by_spelling JOIN $codes USING (spelling) GROUP BY item_id
)
SELECT item_id, group_key, lines AS count, baskets
FROM by_item
JOIN $items USING (item_id)
JOIN $min_counts AS min_counts USING (group_key)
JOIN $margins AS margins USING (group_key)
WHERE count >= min_counts.min_count AND lines >= margins.min_count
