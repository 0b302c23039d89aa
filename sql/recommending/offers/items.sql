-- One row per item that some customer has bought. `trial` is how fast those who never had it are trying it, and `loyalty`
-- how far a purchase of it foretells another: its share of repeat purchases, times its trend.
WITH summed AS (
    SELECT
        item_id,
        count(*) AS owners,
        CAST(sum(CAST(0.5 ** (first_age / 14) AS DECIMAL(18, 9))) AS DOUBLE) AS tried,
        CAST(sum(CAST(0.5 ** (first_age / 120) AS DECIMAL(18, 9))) AS DOUBLE) AS firsts,
        CAST(sum(habit) AS DOUBLE) AS habit,
        CAST(sum(lately) AS DOUBLE) AS lately
    FROM $purchases
    GROUP BY item_id
),
pace AS (
    SELECT sum(lately) / sum(habit) AS usual FROM $purchases
)
SELECT
    item_id,
    1 AS group_id,
    item,
    label,
    0 AS base,
    tried / (1.02 - owners / $customers) AS trial,
    (habit - firsts + 1) / (habit + 4) * ((lately + 2) / (habit * usual + 2)) ** 0.75 AS loyalty,
    row_number() OVER (ORDER BY trial DESC, item_id) AS place,
    row_number() OVER (ORDER BY owners DESC, item_id) AS by_owners
FROM summed JOIN $names USING (item_id), pace
