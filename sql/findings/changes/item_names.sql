-- One row per item that some rule has, numbered from the rarest, so that a set's first items narrow it most.
SELECT item, CAST(row_number() OVER (ORDER BY sum(count), item) AS INTEGER) AS id
FROM ($items)
WHERE item IN (SELECT unnest(antecedent || consequent) FROM $found)
GROUP BY item
