-- One row: a finished command.
SELECT
    CAST($run_id AS BIGINT) AS run_id,
    $name AS name,
    $command AS command,
    CAST($parameters AS JSON) AS parameters,
    CAST($started_at AS TIMESTAMP) AS started_at,
    $seconds AS seconds,
    $version AS version,
    CAST($rows_read AS BIGINT) AS rows_read,
    CAST($rows_skipped AS BIGINT) AS rows_skipped,
    CAST($rows_without_item AS BIGINT) AS rows_without_item,
    CAST($rows_returned AS BIGINT) AS rows_returned,
    $timezone AS timezone,
    CAST([$paths] AS VARCHAR[]) AS paths,
    CAST($rows_reused AS BIGINT) AS rows_reused,
    CAST($last_day AS DATE) AS last_day,
    CAST($load_id AS BIGINT) AS load_id
