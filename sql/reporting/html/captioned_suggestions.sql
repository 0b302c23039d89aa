-- One row per suggested item, under the name that the report calls it.
SELECT coalesce(caption, item), suggestions.baskets, confidence
FROM ($suggestions) AS suggestions
LEFT JOIN ($captions) AS captions USING (item)
ORDER BY suggestions.baskets DESC, item
