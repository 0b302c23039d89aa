-- One row per basket and pair of files: how many of its lines appear first in the one file, and last in the other.
WITH repeated AS (
    SELECT key_hash, min(file) AS one, max(file) AS other
    FROM ($lines) AS lines
    GROUP BY key_hash, line_hash
    HAVING min(file) < max(file)
)
SELECT key_hash, one, other, count(*) AS lines
FROM repeated
GROUP BY key_hash, one, other
