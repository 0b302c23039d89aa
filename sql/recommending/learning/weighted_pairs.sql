-- One row per pair whose rarer item is from $first to $last, with the sum of its baskets' weights.
-- The remainders change no id. They show how few ids there are, so that the counters can be an array.
WITH pairs AS (
    SELECT (first_item - $first) % $slots AS slot, $weight AS weight, unnest(partners) AS partner
    FROM $tails
)
SELECT
    CAST(slot AS INTEGER) + $first AS a,
    CAST(partner % ($last + 1) AS INTEGER) AS b,
    CAST(sum(weight) AS FLOAT) AS total
FROM pairs
GROUP BY slot, partner % ($last + 1)
