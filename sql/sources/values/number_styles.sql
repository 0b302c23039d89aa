-- One row per way in which the column's cells are written, with an example. The common ways are tested first.
-- An adorned number has a currency, separators or a sign that must come off before it can be cast.
SELECT
    CASE
        WHEN $cell IS NULL THEN 'missing'
        WHEN regexp_full_match($cell, '0|-?[1-9]\d{0,17}') THEN 'whole'
        WHEN regexp_full_match($cell, '-?(\d+\.(\d\d?|\d{4,})|(0|\d{4,})\.\d{3})([eE][-+]?\d+)?') THEN 'point'
        WHEN regexp_full_match($cell, '\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*') THEN 'point_or_thousands'
        WHEN regexp_full_match($cell, $missing) THEN 'missing'
        WHEN regexp_full_match($cell, '\s*[-+]?(0|[1-9]\d{0,17})\s*') THEN 'padded'
        WHEN regexp_full_match($cell, '\s*[-+]?\d+([eE]\d+)?\s*') THEN 'code'
        WHEN regexp_full_match($bare, '[-+]?\d{1,18}') THEN 'adorned whole'
        WHEN regexp_full_match($bare, '[-+]?[1-9]\d{0,2}\.\d{3}') THEN 'adorned point_or_thousands'
        WHEN regexp_full_match($bare, '[-+]?[1-9]\d{0,2},\d{3}') THEN 'adorned comma_or_thousands'
        WHEN regexp_full_match($bare, '(?i)[-+]?(\d+e[-+]\d+|inf|infinity)') THEN 'adorned power'
        WHEN regexp_full_match($bare, '[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?') THEN 'adorned point'
        WHEN regexp_full_match($bare, '[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)([eE][-+]?\d+)?') THEN 'adorned comma'
        ELSE 'text'
    END AS style,
    min($cell) AS example
FROM $table
GROUP BY 1
