-- One row per basket that has several pieces.
SELECT basket_key
FROM $pieces
WHERE $is_now AND basket_key IS NOT NULL
GROUP BY basket_key
HAVING count(*) > 1
