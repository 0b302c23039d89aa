-- One row: how many pairs would be tried by joining the lines to the branches first, and to each other first.
SELECT
    (
        SELECT coalesce(sum(lines * branches), 0)
        FROM (SELECT node, count(*) AS lines FROM $held GROUP BY node) AS held
        JOIN (SELECT prefix, count(*) AS branches FROM $branches GROUP BY prefix) AS branches ON prefix = node
    ),
    (SELECT coalesce(sum(size * (size - 1)), 0) / 2 FROM (SELECT count(*) AS size FROM $lines GROUP BY $unit basket) AS sizes)
