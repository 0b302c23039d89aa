-- One row per rule and sample of side 0 whose items both sides sold, with the test of the link between its sides.
-- The link has three measures: the adjusted lift, and the certainty factor in each direction, which is the share of one
-- side's baskets that hold the other, out of those that chance leaves. When an item just sells more or less, one of the
-- three stays the same. So each gives the share of the rule's baskets that this sample would have if it had, and the link
-- has changed only if the real share is beyond all three, on the same side. The p-value is the largest of the three.
WITH pooled AS (
    SELECT
        *,
        count + other_count AS total,
        total / (antecedent_count + other_antecedent_count) AS confidence,
        total / (consequent_count + other_consequent_count) AS reverse_confidence,
        total - expected - other_expected AS excess,
        excess / greatest(antecedent_count + other_antecedent_count - expected - other_expected, 1e-9) AS certainty,
        excess / greatest(consequent_count + other_consequent_count - expected - other_expected, 1e-9) AS reverse_certainty
    FROM $both_sides
    WHERE side = 0 AND count + other_count > 0
        AND least(antecedent_count, consequent_count, other_antecedent_count, other_consequent_count) > 0
),
measures AS (
    SELECT
        rule_id, sample_id, count, other_count, total,
        unnest([
            expected / greatest(expected + other_expected, 1e-9),
            (expected + certainty * (antecedent_count - expected)) / total,
            (expected + reverse_certainty * (consequent_count - expected)) / total
        ]) AS unchanged_share,
        -- Each measure's variance, over that of a Poisson count.
        unnest([
            (design_effect + reverse_design_effect) / 2
                * (1 - confidence - reverse_confidence + 2 * confidence * reverse_confidence),
            design_effect * (1 - confidence),
            reverse_design_effect * (1 - reverse_confidence)
        ]) AS dispersion
    FROM pooled
),
tested AS (
    SELECT
        *,
        least(greatest(unchanged_share, 1e-9), 1 - 1e-9) AS share,
        sign(count / total - unchanged_share) AS direction,
        -- The odds are first moved towards the real ones by the least change that counts.
        share / (1 - share) * $least_change ** direction AS odds,
        total * odds / (1 + odds) AS mean,
        CASE
            WHEN direction * (count - mean) > 0
            THEN 2 * (count * ln(greatest(count, 1) / mean) + other_count * ln(greatest(other_count, 1) / (total / (1 + odds))))
            ELSE 0
        END AS g_statistic
    FROM measures
),
weakest AS (
    SELECT
        rule_id, sample_id,
        if(min(direction) = max(direction), sqrt(greatest(min(g_statistic / greatest(dispersion, 0.01)), 0)), 0) AS z
    FROM tested
    GROUP BY rule_id, sample_id
)
-- Twice the normal tail, by an upper bound that is within 6% of it.
SELECT rule_id, sample_id, least(1, sqrt(8 / pi()) * exp(-z * z / 2) / (z + sqrt(z * z + 8 / pi()))) AS link_p_value
FROM weakest
