-- One row per item that is offered to anyone: the number of those customers, and of all who get offers.
SELECT $group, item, [], [], count(*), (SELECT count(DISTINCT customer) FROM $table), 1 AS place
FROM $table
GROUP BY item
