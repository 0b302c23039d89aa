-- One row per recipient and item that they bought in the held-out days. A basket that began before those has been learnt
-- from, so its later lines are left out.
-- Joins as written: the many earlier lines must stream past the few held-out baskets.
WITH bought AS MATERIALIZED (
    SELECT basket_key, $key AS recipient_key, item FROM ($purchases) WHERE $key IS NOT NULL
),
begun_earlier AS (
    SELECT DISTINCT basket_key FROM $training SEMI JOIN (SELECT DISTINCT basket_key FROM bought) USING (basket_key)
)
SELECT DISTINCT recipient_key, item FROM bought ANTI JOIN begun_earlier USING (basket_key)
