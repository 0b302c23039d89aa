-- One row: how many candidates a level's self-join would give, the most from one prefix, and the most itemsets that
-- could ever grow from the level. Siblings are the itemsets with the same prefix, and any two of them are a candidate.
SELECT
    sum(siblings * (siblings - 1) / 2) AS total,
    max(siblings * (siblings - 1) / 2) AS most_from_one_prefix,
    sum(pow(2, least(siblings, 100))) AS most_descendants
FROM (SELECT prefix_id, count(*) AS siblings FROM $level GROUP BY prefix_id) AS prefixes
