-- One row: how a text column writes its lists of items.
SELECT
    bool_and(starts_with(cell, '[') AND ends_with(cell, ']')) AS is_bracketed,
    bool_or(contains(cell, '|')) AS has_pipes,
    bool_or(contains(cell, ';')) AS has_semicolons
FROM (SELECT $cell AS cell FROM $table)
