-- One row per candidate, with its customers and its dispersion if those have been counted. It is then tested again.
SELECT candidates.*, customers, dispersion
FROM $candidates AS candidates LEFT JOIN $dispersions USING (item_ids)
WHERE dispersion IS NULL OR $is_above_chance
