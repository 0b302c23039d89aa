-- One row per change that a release before 0.4.0 stored, with no cause.
SELECT
    *,
    CAST(NULL AS VARCHAR) AS cause,
    CAST(NULL AS DOUBLE) AS adjusted_lift,
    CAST(NULL AS DOUBLE) AS other_adjusted_lift,
    CAST(NULL AS DOUBLE) AS link_p_value,
    list_has_any(antecedent || consequent, CAST([$fees] AS VARCHAR[])) AS has_fee
FROM $changes
