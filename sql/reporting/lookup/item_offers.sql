-- One row per item asked for that is offered to anyone, with the number of those customers.
SELECT $group, [item], [], [], count(*)
FROM $table
WHERE item IN (SELECT item FROM ($items))
GROUP BY item
ORDER BY item
