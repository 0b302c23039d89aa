-- One row per row of regular CSV files that is neither empty nor a repeat of the header.
SELECT $columns
FROM
$scan
-- Naming every cell also makes DuckDB check the encoding of the columns that are not wanted.
WHERE (coalesce($cells) >= '!' OR trim(concat_ws('', $cells)) <> '')
  -- CASE stops at the first cell that differs from the header.
  AND CASE WHEN $is_header THEN false ELSE true END
  AND $is_regular
