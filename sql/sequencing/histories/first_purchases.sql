-- One row per customer and item: the visit on which they first bought it, their second, and on how many they did.
WITH firsts AS (
    SELECT *, $first_place AS first_place FROM ($purchases) AS purchases
)
SELECT item_id, customer_id + first_place AS visit_id, customer_id + $second_place AS second_visit_id, $size AS times
FROM firsts
