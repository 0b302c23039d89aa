-- One row per predictor and candidate that it points to most. The weight is the candidate's trial rate, times about the
-- square of how much likelier the predictor's buyers are to have it. It is stored as a share of the largest of all.
WITH raw_weights AS (
    SELECT
        predictor.item_id,
        candidate.item_id AS suggested,
        (shared_weight / (predictor.buyer_weight + $shrinkage * (SELECT sum(buyer_weight) / sum(buyers) FROM $items)))
            ** $confidence_exponent
            * candidate.trial_rate / candidate.recent_buyer_weight ** $popularity_exponent AS raw_weight
    FROM $shared_buyers
    JOIN $items AS predictor ON predictor.buyers_rank = predictor_rank
    JOIN $items AS candidate ON candidate.fallback_rank = candidate_rank
    WHERE predictor.item_id <> candidate.item_id
),
scaled_weights AS (
    SELECT item_id, suggested, CAST(raw_weight / (SELECT max(raw_weight) FROM raw_weights) * $weight_scale AS BIGINT) AS weight
    FROM raw_weights
),
-- `max` keeps the largest few of each predictor's packed numbers.
best AS (
    SELECT item_id, unnest(max(weight * $id_limit + suggested, $per_item)) AS packed FROM scaled_weights GROUP BY item_id
)
SELECT item_id, CAST(packed % $id_limit AS INTEGER) AS suggested, CAST(packed // $id_limit AS INTEGER) AS weight
FROM best
