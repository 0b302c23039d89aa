-- Which rules appeared or faded? One row per rule that only one of two analyses has: --name earlier and --name later.
SELECT
    CASE WHEN old.rule_id IS NULL THEN 'appeared' ELSE 'faded' END AS change,
    coalesce(new.rule, old.rule) AS rule,
    coalesce(new.support, old.support) AS support,
    coalesce(new.lift, old.lift) AS lift
FROM earlier.rules AS old
FULL JOIN later.rules AS new USING (antecedent, consequent)
WHERE (old.rule_id IS NULL OR new.rule_id IS NULL) AND NOT coalesce(new.is_redundant, old.is_redundant)
ORDER BY support DESC, rule
