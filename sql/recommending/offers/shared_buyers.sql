-- One row per predictor (a widely bought item) and candidate for an offer, with the summed weights of the customers who
-- have bought both. A predictor is named by its `buyers_rank`, and a candidate by its `fallback_rank`, which goes by its
-- trial rate. Both have a smaller range than the ids.
-- The remainders change no rank. They show the planner how few there are, so that the counters can be an array.
-- Joins as written: a customer's items must stream past the few candidates that they have.
WITH predictors AS (
    SELECT item_id, CAST(buyers_rank AS UINTEGER) AS buyers_rank FROM $items WHERE buyers_rank <= $predictors
),
candidate_buyers AS (
    SELECT recipient_id, CAST(fallback_rank AS UINTEGER) AS fallback_rank, recent_customer_weight
    FROM $preferences JOIN $items USING (item_id)
    WHERE fallback_rank <= $candidates
)
SELECT
    buyers_rank % ($predictors + 1) AS predictor_rank,
    fallback_rank % ($candidates + 1) AS candidate_rank,
    sum(candidate_buyers.recent_customer_weight) AS shared_weight
FROM $preferences JOIN predictors USING (item_id) JOIN candidate_buyers USING (recipient_id)
GROUP BY predictor_rank, candidate_rank
