-- One row per distinct cell of a one-hot table that is not above 0. Only the sign matters, so the decimal mark does not.
SELECT cell
FROM $marks
WHERE NOT regexp_matches(number, '^[^-(\x{2212}]*?([1-9]|(?i)inf)') OR ends_with(trim(number), '-')
   OR regexp_matches(number, '^\s*[+0.,]+[eE]')
