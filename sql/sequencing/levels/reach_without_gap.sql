-- One row per match, with its reach: the visits from just after its first end up to its deadline.
SELECT
    customer_id, sequence_id, deadline, $ends,
    $reach
FROM (SELECT *, $first_end AS first_end FROM (
$ended
) AS ended) AS placed
