-- One row per basket of a sample and file that has lines of it, with a fingerprint of those lines.
SELECT basket, file, count(*) AS lines, sum(line) AS fingerprint
FROM (
    SELECT concat_ws('|', $key) AS basket, $file AS file, $line AS line
    FROM ($rows) AS source
    WHERE hash($probes) % $one_in = 0
) AS sampled
WHERE basket NOT IN ('', $null_words)
GROUP BY basket, file
