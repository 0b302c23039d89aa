-- One row per customer, numbered, with how many items they have bought, and how many days ago they last came.
SELECT CAST(row_number() OVER (ORDER BY customer) AS INTEGER) AS case_id, 1 AS group_id, *
FROM (SELECT customer, count(*) AS size, min(last_age) AS absence FROM $purchases GROUP BY customer)
