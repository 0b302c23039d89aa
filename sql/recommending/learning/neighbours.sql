-- One row per item and neighbour: its partners, then the best sellers of its category, and then those of the whole shop.
-- Joins as written: the items must stream past the few best sellers.
WITH items AS (
    SELECT
        item_id, group_key, item, label, category,
        row_number() OVER (PARTITION BY group_key ORDER BY count DESC, item) AS in_group,
        row_number() OVER (PARTITION BY group_key, category ORDER BY count DESC, item) AS in_category
    FROM $items LEFT JOIN $categories USING (item_id)
),
proposed AS (
    SELECT item_id, partner, 0 AS tier, -score AS place FROM $links
    UNION ALL
    SELECT own.item_id, best.item_id, 1, best.in_category
    FROM items AS own JOIN (SELECT * FROM items WHERE in_category <= $most + 1) AS best USING (group_key, category)
    WHERE $has_kin
    UNION ALL
    SELECT own.item_id, best.item_id, 2, best.in_group
    FROM items AS own JOIN (SELECT * FROM items WHERE in_group <= $most + 1) AS best USING (group_key)
),
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY item_id ORDER BY tier, place, partner) AS rank
    FROM (
        SELECT item_id, partner, min(tier) AS tier, arg_min(place, tier) AS place
        FROM proposed
        WHERE partner <> item_id
        GROUP BY item_id, partner
    )
    QUALIFY rank <= $most
)
SELECT
    $groups
    own.item,
    rank,
    other.item AS neighbour,
    other.label,
    CASE WHEN tier = 0 THEN -place END AS score,
    ['bought together', 'same category', 'best seller'][tier + 1] AS basis
FROM ranked
JOIN items AS own USING (item_id)
JOIN (SELECT item_id AS partner, item, label FROM items) AS other USING (partner)
ORDER BY item_id, rank
