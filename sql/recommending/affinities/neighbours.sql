-- One row per item and neighbour: its partners, then the best sellers of its category, and then those of the whole shop.
-- Those are the tiers 0, 1 and 2. One more best seller is taken than is needed, since the item may be one itself.
-- Joins as written: the items must stream past the few best sellers.
WITH items AS (
    SELECT
        item_id, group_key, item, label, category,
        row_number() OVER (PARTITION BY group_key ORDER BY count DESC, item) AS rank_in_group,
        row_number() OVER (PARTITION BY group_key, category ORDER BY count DESC, item) AS rank_in_category
    FROM $items
    WHERE NOT is_fee
),
candidates AS (
    SELECT item_id, partner_id AS neighbour_id, 0 AS tier, -score AS order_in_tier FROM $partners
    UNION ALL
    SELECT viewed.item_id, best.item_id, 1, best.rank_in_category
    FROM items AS viewed
    JOIN (SELECT * FROM items WHERE rank_in_category <= $per_item + 1) AS best USING (group_key, category)
    WHERE $prefers_own_category
    UNION ALL
    SELECT viewed.item_id, best.item_id, 2, best.rank_in_group
    FROM items AS viewed
    JOIN (SELECT * FROM items WHERE rank_in_group <= $per_item + 1) AS best USING (group_key)
),
distinct_candidates AS (
    SELECT item_id, neighbour_id, min(tier) AS tier, arg_min(order_in_tier, tier) AS order_in_tier
    FROM candidates
    WHERE neighbour_id <> item_id
    GROUP BY item_id, neighbour_id
),
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY item_id ORDER BY tier, order_in_tier, neighbour_id) AS rank
    FROM distinct_candidates
    QUALIFY rank <= $per_item
)
SELECT
    $groups
    viewed.item,
    rank,
    shown.item AS neighbour,
    shown.label,
    CASE WHEN tier = 0 THEN -order_in_tier END AS score,
    ['bought together', 'same category', 'best seller'][tier + 1] AS basis
FROM ranked
JOIN items AS viewed USING (item_id)
JOIN (SELECT item_id AS neighbour_id, item, label FROM items) AS shown USING (neighbour_id)
ORDER BY item_id, rank
