-- Where does a store really differ from the rest? One row per store and rule.
-- Needs `basketry rules --name stores --by store`, and then `basketry compare --name stores`.
SELECT store, rule, confidence, antecedent_count AS out_of, other_confidence AS confidence_elsewhere
FROM stores.changes
WHERE is_significant
ORDER BY p_value, store, rule
LIMIT 20
