-- One row: the number of the first row that has this cell.
SELECT min(position) AS position
FROM (SELECT row_number() OVER () AS position, $of AS cell FROM $table) AS cells
WHERE cell = $cell
