-- One row per case of the held-out days and item that it has. A basket that began before them is no case.
WITH spelt AS (
    SELECT DISTINCT $case AS case_key, spelling
    FROM $lines
    WHERE day >= CAST($first AS DATE)
      AND basket_key NOT IN (SELECT basket_key FROM $earlier WHERE basket_key IS NOT NULL)
      AND basket_key IS NOT NULL
)
SELECT DISTINCT case_key, item
FROM (SELECT case_key, $item AS item FROM spelt)
WHERE case_key IS NOT NULL AND item IS NOT NULL AND item NOT IN (SELECT unnest(CAST([$excluded] AS VARCHAR[])))
