-- One row per row of regular CSV files that is neither empty nor a repeat of the header.
SELECT $columns
FROM
$scan
-- Naming every cell also makes DuckDB check the encoding of the columns that are not wanted.
WHERE (coalesce($cells) >= '!' OR trim(concat_ws('', $cells)) <> '')
  AND ($is_header) IS NOT TRUE
  AND $is_regular
