-- One row per customer. Their visits are numbered on from those of the customer before, and their id is the first's.
-- Those with about as many visits lie together, since a join is quickest where each row meets about as many others.
SELECT
    CAST(sum(visits) OVER (ORDER BY group_key, visits, customer ROWS UNBOUNDED PRECEDING) - visits AS INTEGER) AS customer_id,
    CAST(dense_rank() OVER (ORDER BY group_key) AS INTEGER) AS group_id,
    group_key,
    customer,
    CAST(visits AS INTEGER) AS visits,
    -- A power of two, so that there are few tiers.
    CAST(2 ** ceil(log2(ceil(visits / $visits_per_word))) AS INTEGER) AS words
FROM $totals
WHERE $customer IS NOT NULL
