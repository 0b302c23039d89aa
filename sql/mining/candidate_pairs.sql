-- One row: the most distinct pairs that the promising buckets could hold.
SELECT least(
    (SELECT coalesce(sum(first_item / $buckets), 0) FROM promising_buckets),
    (SELECT sum(len(item_ids) * (len(item_ids) - 1) / 2) FROM baskets)
) AS candidates
