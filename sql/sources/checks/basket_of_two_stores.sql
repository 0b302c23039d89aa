-- One row: the first basket that has lines of two stores, and those stores.
SELECT $key AS example, one_store, other_store
FROM ($baskets) AS baskets
WHERE one_store <> other_store
ORDER BY example
LIMIT 1
