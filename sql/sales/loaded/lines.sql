-- One row per loaded line. It is also the stored view sales_lines, so it keeps to SQL that DuckDB 1.0 knows.
SELECT $outer_columns
FROM (
    SELECT $inner_columns
    FROM $pieces AS pieces
    $customer_join
    $store_join
    WHERE $condition
) AS lines
$item_join
