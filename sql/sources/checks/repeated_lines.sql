-- One row per basket and two files, with how many of its lines are first in the one file and last in the other.
WITH repeated AS (
    SELECT code, min(file) AS one, max(file) AS other
    FROM (SELECT hash($parts) AS code, $file AS file, $line AS line FROM ($rows) AS source WHERE $test) AS keyed
    GROUP BY code, line
    HAVING min(file) < max(file)
)
SELECT code, one, other, count(*) AS lines
FROM repeated
GROUP BY code, one, other
