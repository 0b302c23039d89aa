-- One row per item that some rule has, numbered from the commonest.
SELECT item, CAST(row_number() OVER (ORDER BY sum(count) DESC, item DESC) AS INTEGER) AS id
FROM ($items)
WHERE item IN (SELECT unnest(antecedent || consequent) FROM $found)
GROUP BY item
