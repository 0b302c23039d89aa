-- One row per basket, with the last run's numbers for its items. It is part of a stored view, so it keeps to SQL that
-- DuckDB 1.0 knows, and has no WITH of its own: DuckDB 1.4.0 and 1.4.1 read only a view's outermost one.
SELECT
    basket_key,
    $attributes
    list_sort(list_distinct(flatten(list_select(
        (
            -- The items of each spelling, at the spelling's number.
            SELECT list(coalesce(item_ids, []) ORDER BY spelling)
            FROM (SELECT unnest(range(1, max(spelling) + 1)) AS spelling FROM $codes) AS every
            LEFT JOIN $codes USING (spelling)
        ),
        spellings
    )))) AS item_ids
FROM (
    SELECT basket_key, $attributes spellings FROM ($pieces) AS pieces ANTI JOIN $split USING (basket_key)
    UNION ALL
    SELECT basket_key, $least_attributes flatten(list(spellings))
    FROM ($pieces) AS pieces SEMI JOIN $split USING (basket_key)
    GROUP BY basket_key
) AS gathered
