-- One row per rule whose counts or measures are impossible.
SELECT rule_id, count, antecedent_count, consequent_count
FROM $rules
WHERE (
    support > 0 AND confidence BETWEEN support AND 1 AND count <= consequent_count
    AND lift >= confidence * (1 - 1e-12) AND leverage BETWEEN -0.25 AND 0.25 AND conviction >= 0
    AND jaccard BETWEEN support AND confidence AND kulczynski BETWEEN jaccard AND 1
) IS NOT TRUE
