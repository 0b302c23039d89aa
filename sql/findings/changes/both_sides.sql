-- One row per rule and unit, with its counts there and on the other side: the like unit of the other analysis, or else
-- all the other units. `needed` is the count at which this unit would have found it.
WITH floors AS (
    SELECT unit, min(count) AS least_count, min(confidence) AS least_confidence FROM $found GROUP BY unit
),
-- The units that are set against each other are a contest.
entered AS (
    SELECT unit, side, dense_rank() OVER (ORDER BY CASE WHEN $is_against THEN group_text END) AS contest FROM $units
),
entries AS (
    SELECT DISTINCT rule_id, contest FROM $found JOIN entered USING (unit) JOIN $rules USING (antecedent, consequent)
),
counted AS (
    SELECT
        rule_id, contest, side, entered.unit,
        coalesce(whole.baskets, 0) AS count,
        coalesce(lhs.baskets, 0) AS antecedent_count
    FROM entries
    JOIN entered USING (contest)
    JOIN $rules AS rules USING (rule_id)
    LEFT JOIN $counts AS whole ON whole.item_ids = rules.item_ids AND whole.unit = entered.unit
    LEFT JOIN $counts AS lhs ON lhs.item_ids = rules.left_ids AND lhs.unit = entered.unit
)
SELECT
    counted.*,
    CAST(sum(count) OVER contest - count AS BIGINT) AS other_count,
    CAST(sum(antecedent_count) OVER contest - antecedent_count AS BIGINT) AS other_antecedent_count,
    greatest(least_count, ceil(least_confidence * antecedent_count - 1e-9)) AS needed
FROM counted LEFT JOIN floors USING (unit)
WINDOW contest AS (PARTITION BY rule_id, contest)
