-- One row per item that some rule has, with one id for both sides. The commonest item comes first.
WITH in_rules AS (
    SELECT item, sum(count) AS count
    FROM ($items)
    WHERE item IN (SELECT unnest(antecedent || consequent) FROM $mined_rules)
    GROUP BY item
)
SELECT item, CAST(row_number() OVER (ORDER BY count DESC, item DESC) AS INTEGER) AS id
FROM in_rules
