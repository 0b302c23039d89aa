-- What sells with this item? One row per partner. Put your item in place of the commonest one.
WITH chosen AS (
    SELECT item FROM items ORDER BY count DESC, item LIMIT 1
)
SELECT rule, count AS baskets, confidence, adjusted_lift
FROM rules, chosen
WHERE antecedent = [item] AND adjusted_lift > 1
ORDER BY confidence DESC, rule_id
