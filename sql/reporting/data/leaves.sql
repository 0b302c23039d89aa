-- One row per leaf asked for.
SELECT position, id, cluster
FROM $points JOIN $labels USING (id)
WHERE position IN ($positions)
