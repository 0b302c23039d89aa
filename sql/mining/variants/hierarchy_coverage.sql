-- One row: how many of the items that were sold the hierarchy has, and those that it lacks.
SELECT count(*) FILTER (is_listed) AS listed, coalesce(list(item ORDER BY item) FILTER (NOT is_listed), []) AS unlisted
FROM (
    SELECT DISTINCT item, item IN (SELECT item FROM $hierarchy) AS is_listed
    FROM $items
    WHERE item NOT IN (SELECT item_group FROM $hierarchy)
) AS sold
