-- Which rules differ most between stores? One row per rule. Needs --name stores --by store.
-- A store that lacks the rule counts as 0: there it fell below the thresholds.
WITH every_store AS (
    SELECT DISTINCT store FROM stores.items
),
everywhere AS (
    SELECT antecedent, consequent, caption, store, coalesce(confidence, 0) AS confidence
    FROM (SELECT antecedent, consequent, min(rule) AS caption FROM stores.rules WHERE NOT is_redundant GROUP BY ALL)
    CROSS JOIN every_store
    LEFT JOIN stores.rules USING (antecedent, consequent, store)
)
SELECT
    caption AS rule,
    arg_max(store, confidence) AS strongest_store,
    max(confidence) AS highest,
    arg_min(store, confidence) AS weakest_store,
    min(confidence) AS lowest
FROM everywhere
GROUP BY antecedent, consequent, caption
ORDER BY highest - lowest DESC, rule
LIMIT 20
