-- What should be stocked together? One row per highlight, by how many more baskets hold it than chance would give.
SELECT rule, count AS baskets, round(count - count / adjusted_lift) AS baskets_beyond_chance, families.name AS family
FROM highlights LEFT JOIN (SELECT DISTINCT family, name FROM families) AS families USING (family)
ORDER BY baskets_beyond_chance DESC, rank
LIMIT 20
