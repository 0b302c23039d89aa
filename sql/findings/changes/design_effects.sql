-- One row per rule, sample and side of the rule, with Rao and Scott's design effect on the share of that side's baskets
-- that hold the whole rule: the variance of the gap in that share with customers as the units, over that with baskets.
-- Both take the share to be the same everywhere. A unit's residual is its count, less that share of its side's count.
WITH shares AS (
    SELECT DISTINCT
        whole_id, comparison, sample_id, count, other_count,
        unnest([left_id, right_id]) AS part_id,
        unnest([antecedent_count, consequent_count]) AS baskets,
        unnest([other_antecedent_count, other_consequent_count]) AS other_baskets
    FROM $both_sides
),
-- The same sums over all the samples of a comparison, with each unit's counts added up first.
pooled AS (
    SELECT whole_id, part_id, comparison, sum(across) / 2 AS total
    FROM $products JOIN $samples USING (sample_id)
    GROUP BY ALL
),
sums AS MATERIALIZED (
    SELECT whole_id, part_id, sample_id, CAST(within AS DOUBLE) AS within, across / 2 AS across FROM $products
),
residuals AS (
    SELECT
        shares.*,
        (count + other_count) / (baskets + other_baskets) AS p,
        -- The sums of squares of the residuals here; of their products with the pooled ones; and of squares of those.
        coalesce(whole.within, 0) - 2 * p * coalesce(mixed.within, 0) + p * p * part.within AS here,
        coalesce(whole.across, 0) - 2 * p * coalesce(mixed.across, 0) + p * p * part.across AS with_pooled,
        all_whole.total - 2 * p * all_mixed.total + p * p * all_part.total AS everywhere
    FROM shares
    JOIN sums AS part ON part.whole_id = shares.part_id AND part.part_id = shares.part_id AND part.sample_id = shares.sample_id
    LEFT JOIN sums AS whole ON whole.whole_id = shares.whole_id AND whole.part_id = shares.whole_id AND whole.sample_id = shares.sample_id
    LEFT JOIN sums AS mixed ON mixed.whole_id = shares.whole_id AND mixed.part_id = shares.part_id AND mixed.sample_id = shares.sample_id
    JOIN pooled AS all_whole ON all_whole.whole_id = shares.whole_id AND all_whole.part_id = shares.whole_id AND all_whole.comparison = shares.comparison
    JOIN pooled AS all_mixed ON all_mixed.whole_id = shares.whole_id AND all_mixed.part_id = shares.part_id AND all_mixed.comparison = shares.comparison
    JOIN pooled AS all_part ON all_part.whole_id = shares.part_id AND all_part.part_id = shares.part_id AND all_part.comparison = shares.comparison
    WHERE other_baskets > 0 AND count + other_count < baskets + other_baskets
),
variances AS (
    SELECT
        *,
        everywhere - 2 * with_pooled + here AS there,
        -- Customers who are on both sides bring their habits to both, which makes the gap steadier.
        with_pooled - here AS shared,
        count * (1 - p) ** 2 + (baskets - count) * p ** 2 AS here_by_basket,
        other_count * (1 - p) ** 2 + (other_baskets - other_count) * p ** 2 AS there_by_basket,
        -- A small group may happen to lack the keen customers that it could have had, so it gets at least their effect.
        (here + there) / (here_by_basket + there_by_basket) AS usual_effect
    FROM residuals
)
SELECT
    whole_id, part_id, sample_id,
    greatest(
        1,
        (
            greatest(here, usual_effect * here_by_basket) / baskets ** 2
            + greatest(there, usual_effect * there_by_basket) / other_baskets ** 2
            - 2 * shared / baskets / other_baskets
        ) / (here_by_basket / baskets ** 2 + there_by_basket / other_baskets ** 2)
    ) AS design_effect
FROM variances
