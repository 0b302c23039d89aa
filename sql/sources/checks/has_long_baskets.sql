-- One row: whether the first lines have three or more to a basket.
SELECT count(*) >= 3 * count(DISTINCT code)
FROM (SELECT hash($parts) AS code FROM ($rows) AS source WHERE $test LIMIT $most) AS first_lines
