-- One row per frequent item that is on enough recent lines to be in an itemset that has risen through the margin.
WITH spelt AS (
    SELECT spelling, count(*) AS lines FROM (SELECT unnest(spellings) AS spelling FROM $pieces) GROUP BY spelling
),
counted AS (
    SELECT item_id, CAST(sum(lines) AS BIGINT) AS lines FROM spelt JOIN $codes USING (spelling) GROUP BY item_id
)
SELECT item_id, group_key, lines AS count, baskets
FROM counted
JOIN $items USING (item_id)
JOIN $floors AS floors USING (group_key)
JOIN $slack AS slack USING (group_key)
WHERE count >= floors.min_count AND lines >= slack.min_count
