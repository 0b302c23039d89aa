-- One row per item of the rules asked for.
SELECT item, caption
FROM ($captions) AS captions
WHERE item IN (SELECT unnest(antecedent || consequent) FROM $rules WHERE rule_id IN ($ids))
