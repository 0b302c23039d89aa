-- One row: the length of the longest basket, and the count of the commonest item.
SELECT (SELECT max(len(item_ids)) FROM baskets) AS longest, (SELECT max(count) FROM item_counts) AS commonest
