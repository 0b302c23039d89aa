-- One row per line that is not empty, with its items as a list. A quote in the user's own file needs a real CSV reader.
WITH lines AS (
    SELECT
        file_index,
        CASE
            WHEN $is_rewritten OR NOT regexp_matches(line, '["\x00\x{feff}]') THEN string_split(line, $delimiter)
            ELSE error('not a regular file')
        END AS cells
    FROM read_csv(
        [$files], columns = {'line': 'VARCHAR'}, delim = chr(30), compression = $compression, max_line_size = $max_line,
        buffer_size = 2 * $max_line, header = false, quote = $quote, escape = $quote,
        auto_detect = false, strict_mode = true, hive_partitioning = false
    )
    WHERE trim(line, $delimiter || ' ' || chr(9) || chr(26)) <> ''
)
SELECT $columns
FROM lines
