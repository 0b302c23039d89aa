-- One row per frequent itemset, with its items as text, and its place when all are in the order of their items.
WITH members AS (
    SELECT itemset_id, list_sort(list(place)) AS places
    FROM subsets JOIN item_order USING (item_id)
    GROUP BY itemset_id
),
ordered AS (
    SELECT itemset_id, places, row_number() OVER (ORDER BY places) AS place FROM members
)
SELECT
    itemset_id,
    place,
    list_select((SELECT list(item ORDER BY place) FROM item_order), places) AS items,
    '{' || array_to_string(list_select((SELECT list(caption ORDER BY place) FROM item_order), places), ', ') || '}' AS caption
FROM ordered
