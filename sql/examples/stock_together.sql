-- What should be stocked together? One row per pair, by how many more baskets hold both than chance would give.
SELECT
    arg_max(rule, confidence) AS rule,
    max(count) AS baskets,
    round(max(leverage * count / support)) AS baskets_beyond_chance,
    max(jaccard) AS jaccard
FROM rules
WHERE len(antecedent) = 1 AND len(consequent) = 1 AND lift > 1
GROUP BY least(antecedent, consequent), greatest(antecedent, consequent)
ORDER BY baskets_beyond_chance DESC, rule
LIMIT 20
