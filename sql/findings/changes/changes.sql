-- One row per rule and group, with the verdicts on its confidence and on its link.
-- A rule is here because some sample had enough of it, which an uneven split makes likelier. So each p-value is divided by
-- the chance that the rule would be found if nothing differed, before Benjamini and Hochberg's procedure judges it.
WITH tested AS MATERIALIZED (
    SELECT
        rule_id, sample_id, p_value, link_p_value,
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
    FROM ranked, (SELECT count(p_value) AS confidences, count(link_p_value) AS links FROM tested)
    WHERE p <= $false_discovery_rate * place / if(test = 'link', links, confidences)
),
shares AS (
    SELECT
        *,
        -- This side's share of the rule's baskets: as it would be at the same confidence, and how far it really is from that.
        antecedent_count / (antecedent_count + other_antecedent_count) AS even_share,
        nullif(count / nullif(count + other_count, 0) - even_share, 0) AS gap,
        -- The rule's baskets, if the consequent sold in them as it does in the rest.
        antecedent_count * (consequent_count - count) / greatest(baskets - antecedent_count, 1) AS like_the_rest,
        other_antecedent_count * (other_consequent_count - other_count) / greatest(other_baskets - other_antecedent_count, 1)
            AS other_like_the_rest
    FROM $both_sides
    WHERE side = 0
),
-- How much of that gap is accounted for by the consequent's sales in other baskets; by the antecedent's gaining or losing
-- baskets that lack the consequent; and by when, where and in how large baskets the two sold.
explained AS (
    SELECT
        *,
        (like_the_rest / nullif(like_the_rest + other_like_the_rest, 0) - even_share) / gap AS by_consequent,
        (baskets / (baskets + other_baskets) - even_share) / gap AS by_antecedent,
        (expected / nullif(expected + other_expected, 0) - even_share) / gap AS by_chance
    FROM shares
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
    coalesce(p_value, 1) AS p_value,
    coalesce(conditional_p <= highest_p, false) AS is_significant,
    CASE
        WHEN has_fee THEN NULL
        WHEN conditional_link_p <= highest_link_p THEN 'link'
        -- A stronger link raises the expected count too, so that must account for nearly all.
        WHEN conditional_p <= highest_p AND coalesce(link_p_value, 1) >= $suspect_link
            AND (by_consequent >= 0.5 OR by_antecedent >= 0.5 OR by_chance >= 0.8) THEN 'item'
    END AS cause,
    count / nullif(expected, 0) AS adjusted_lift,
    other_count / nullif(other_expected, 0) AS other_adjusted_lift,
    coalesce(link_p_value, 1) AS link_p_value,
    design_effect,
    has_fee
FROM explained
LEFT JOIN tested USING (rule_id, sample_id)
JOIN $rules USING (rule_id)
JOIN $samples AS samples USING (sample_id), cutoffs
ORDER BY coalesce(p_value, 1), sample_id, antecedent, consequent
