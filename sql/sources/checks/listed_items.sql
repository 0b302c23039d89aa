-- One row per separator that some cells have: on how many lines, and on how many it seems to part a list of items.
-- In a list, what follows a separator stands first in some other cell. The "large" of "Latte, large" never does.
WITH cells AS (
    SELECT item AS cell, sum(lines) AS lines FROM $spellings WHERE item IS NOT NULL GROUP BY item
),
separators AS (
    SELECT separator FROM (SELECT unnest([$separators]) AS separator)
    WHERE EXISTS (SELECT 1 FROM cells WHERE contains(cell, separator))
),
split AS (
    SELECT
        separator,
        cell,
        lines,
        list_transform(string_split(cell, separator), lambda part: trim(part, ' []{}()''"')) AS parts
    FROM cells, separators
),
later_parts AS (
    SELECT separator, cell, lines, unnest(parts[2:]) AS part FROM split
),
judged AS (
    SELECT separator, cell, lines, count(*) + 1 AS parts, bool_or(first_parts.part IS NOT NULL) AS is_list
    FROM later_parts
    LEFT JOIN (SELECT DISTINCT separator, parts[1] AS part FROM split) AS first_parts USING (separator, part)
    GROUP BY separator, cell, lines
)
SELECT
    separator,
    sum(lines) / (SELECT sum(lines) FROM cells) AS share_split,
    coalesce(sum(lines) FILTER (is_list), 0) / (SELECT sum(lines) FROM cells) AS share_listing,
    count(*) AS cells,
    max(parts) AS most_parts,
    first(cell ORDER BY is_list DESC, lines DESC, cell) AS example
FROM judged
GROUP BY separator
ORDER BY share_listing DESC, share_split DESC, separator
