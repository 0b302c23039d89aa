-- One row per rule and group, with the verdicts on its confidence and on its link.
-- A rule is here because some sample had enough of it, which an uneven split makes likelier. So each p-value is divided by
-- the chance that the rule would be found if nothing differed, before Benjamini and Hochberg's procedure judges it.
WITH tested AS MATERIALIZED (
    SELECT
        rule_id, sample_id, p_value, link_p_value, is_explained,
        p_value / chance_found AS conditional_p,
        link_p_value / chance_found AS conditional_link_p
    FROM $confidence_tests LEFT JOIN $link_tests USING (rule_id, sample_id)
),
ranked AS (
    SELECT test, p, count(*) OVER (PARTITION BY test ORDER BY p) AS place
    FROM (SELECT unnest(['confidence', 'link']) AS test, unnest([conditional_p, conditional_link_p]) AS p FROM tested)
    WHERE p <= $false_discovery_rate
),
cutoffs AS (
    SELECT max(p) FILTER (test = 'confidence') AS highest_p, max(p) FILTER (test = 'link') AS highest_link_p
    FROM ranked
    WHERE p <= $false_discovery_rate * place / (SELECT count(*) FROM tested)
)
SELECT
    $groups
    antecedent,
    consequent,
    rule,
    count,
    antecedent_count,
    count / nullif(antecedent_count, 0) AS confidence,
    other_count,
    other_antecedent_count,
    other_count / nullif(other_antecedent_count, 0) AS other_confidence,
    p_value,
    coalesce(conditional_p <= highest_p, false) AS is_significant,
    CASE
        WHEN has_fee THEN NULL
        WHEN conditional_link_p <= highest_link_p THEN 'link'
        WHEN conditional_p <= highest_p AND is_explained THEN 'item'
    END AS cause,
    count / nullif(expected, 0) AS adjusted_lift,
    other_count / nullif(other_expected, 0) AS other_adjusted_lift,
    coalesce(link_p_value, 1) AS link_p_value,
    design_effect,
    has_fee
FROM tested JOIN $both_sides USING (rule_id, sample_id) JOIN $rules USING (rule_id) JOIN $samples AS samples USING (sample_id), cutoffs
ORDER BY p_value, sample_id, antecedent, consequent
