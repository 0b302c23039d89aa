-- One row per item and substitute, by name.
SELECT own.item, rank, other.item AS substitute, other.label, score, customers, is_variant
FROM ($ranked) AS ranked
JOIN $products AS own ON own.item_id = ranked.item_id
JOIN $products AS other ON other.item_id = ranked.substitute_id
ORDER BY own.item, rank
