-- One row per loaded line. It is also the stored view sales_lines, so it keeps to SQL that DuckDB 1.0 knows.
SELECT $columns
FROM (
    SELECT $of_pieces
    FROM $pieces AS pieces
    $piece_facts
    WHERE $among
) AS lines
$item_facts
