-- One row per needed itemset of a level, with what all its baskets spent on it.
SELECT itemset_id, sum(amount) AS revenue
FROM $spent
GROUP BY itemset_id
