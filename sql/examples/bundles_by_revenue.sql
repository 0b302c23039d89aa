-- Which bundles bring in most beyond chance? One row per set of items, by its most confident rule. Needs --amount.
SELECT
    arg_max(rule, confidence) AS rule,
    max(count) AS baskets,
    max(revenue) AS revenue,
    max(revenue / count) AS revenue_per_basket,
    arg_max(revenue * (1 - 1 / adjusted_lift), confidence) AS excess_revenue
FROM rules
WHERE lift > 1 AND adjusted_lift > 1 AND NOT is_redundant AND revenue IS NOT NULL
GROUP BY list_sort(list_concat(antecedent, consequent))
ORDER BY excess_revenue DESC, rule
LIMIT 20
