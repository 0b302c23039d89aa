-- One row per case of the held-out days and item that it has. A basket that began before them is no case.
SELECT DISTINCT $case AS case_key, item
FROM ($purchases)
WHERE $case IS NOT NULL AND basket_key NOT IN (SELECT basket_key FROM $earlier WHERE basket_key IS NOT NULL)
