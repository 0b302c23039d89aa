-- One row per field that any record has, in order of appearance, with the JSON types of its values.
WITH fields AS (
    SELECT unnest(json_keys(record)) AS field, unnest(json_type(record, '$.*')) AS kind,
           generate_subscripts(json_keys(record), 1) AS position
    FROM $table
)
SELECT field, coalesce(list(DISTINCT kind) FILTER (kind <> 'NULL'), []) AS kinds
FROM fields
GROUP BY field
ORDER BY min(position), field
