-- One row per partition, with a checksum that does not depend on the order of its lines.
-- A hash of several values is weakly mixed, so it is hashed again before it is summed.
SELECT
    $part AS part,
    $day AS day,
    CAST(sum(hash(hash($contents))) AS VARCHAR) AS checksum,
    count(*) AS lines,
    count(*) - count(basket_key) - $returned AS keyless,
    $returned AS returned
FROM $lines
GROUP BY ALL
