-- One row: whether most pieces of several lines might have their basket's total repeated on each line.
-- A piece of one line shows nothing, so any piece whose basket may have others counts as a repeat too.
SELECT
    2 * (count(*) FILTER (coalesce(amounts[1] = amounts[-1], true)) + (SELECT count(*) FROM $maybe_split)) > count(*)
FROM $pieces
WHERE len(amounts) > 1
