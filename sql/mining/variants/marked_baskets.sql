-- One row per basket, and whether it could support a rule with the items asked for.
-- Rows in any order: all cores can then write them.
SELECT item_ids, $is_target AS is_target
FROM $baskets
