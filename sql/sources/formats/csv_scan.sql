-- One row per row of regular CSV files, with its cells as text. Any other file fails.
read_csv(
    [$files], columns = {$types}, delim = $delimiter, compression = $compression, max_line_size = $max_line,
    buffer_size = 2 * $max_line, header = true, quote = '"', escape = '"',
    auto_detect = false, strict_mode = true, hive_partitioning = false
)
