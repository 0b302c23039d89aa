-- One row per basket and node of one item that it holds.
SELECT lines.*, node
FROM $lines AS lines JOIN $branches AS branches ON branches.item_id = lines.item_id
$is_in_batch
