-- One row: how many candidates a level gives to the next, the most from one prefix, and the most itemsets that could
-- ever grow from it.
SELECT
    sum(siblings * (siblings - 1) / 2) AS candidates,
    max(siblings * (siblings - 1) / 2) AS largest,
    sum(pow(2, least(siblings, 100))) AS at_most
FROM (SELECT prefix_id, count(*) AS siblings FROM $level GROUP BY prefix_id) AS families
