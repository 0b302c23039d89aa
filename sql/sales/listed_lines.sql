-- One row per item of each record. A record with no items, or no key, is one row whose item is null.
WITH records AS (
$records
),
tidied AS (
    SELECT * REPLACE (list_filter(list_transform(items, lambda cell: $item), lambda item: item IS NOT NULL) AS items)
    FROM records
)
SELECT
    * EXCLUDE (items),
    unnest(CASE WHEN len(items) > 0 AND basket_key IS NOT NULL THEN items ELSE [NULL] END) AS spelling
FROM tidied
