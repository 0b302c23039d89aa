-- One row per row of regular CSV files that is neither empty nor a repeat of the header.
SELECT $wanted
FROM read_csv(
    [$files], columns = {$types}, delim = $delimiter, compression = $compression, max_line_size = $max_line,
    buffer_size = 2 * $max_line, header = true, quote = '"', escape = '"',
    auto_detect = false, strict_mode = true, hive_partitioning = false
)
-- Naming every cell also makes DuckDB check the encoding of the columns that are not wanted.
WHERE (coalesce($cells) >= '!' OR trim(concat($cells)) <> '')
  AND ($is_header) IS NOT TRUE
