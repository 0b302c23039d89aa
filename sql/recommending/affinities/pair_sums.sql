-- One row per pair whose rarer item is in a range of ids, with the summed weights of the baskets that hold the pair.
-- A row of the tails is one item of a basket, `first_item`, with the basket's commoner items, which it calls `partners`.
-- The remainders change no id. They show the planner how few ids there are, so that the counters can be an array.
WITH pairs AS (
    SELECT (first_item - $first_id) % $id_count AS slot, $basket_weight AS weight, unnest(partners) AS partner
    FROM $tails
)
SELECT
    CAST(slot AS INTEGER) + $first_id AS rarer_id,
    CAST(partner % ($last_id + 1) AS INTEGER) AS commoner_id,
    CAST(sum(weight) AS FLOAT) AS pair_sum
FROM pairs
GROUP BY slot, partner % ($last_id + 1)
