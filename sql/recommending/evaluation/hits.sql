-- One row per recipient, with how many suggestions a method made them, and how many of those were right.
WITH suggestion_counts AS (
    SELECT recipient_id, count(*) AS suggestions FROM $suggestions GROUP BY recipient_id
),
hit_counts AS (
    SELECT recipient_id, count(*) AS hits
    FROM $suggestions JOIN $names USING (item_id) SEMI JOIN $relevant_items USING (recipient_id, item)
    GROUP BY recipient_id
)
SELECT
    $method AS method,
    recipient_id,
    coalesce(suggestions, 0) AS suggestions,
    coalesce(hits, 0) AS hits,
    (SELECT count(DISTINCT item_id) FROM $suggestions SEMI JOIN $recipients USING (recipient_id)) AS items
FROM $recipients LEFT JOIN suggestion_counts USING (recipient_id) LEFT JOIN hit_counts USING (recipient_id)
