-- One row per basket, and whether it could support a rule with the items asked for.
SELECT item_ids, batch, $is_target AS is_target
FROM baskets
