-- One row per item of the histories and candidate for an offer, with the customers who have both, by their recent say.
-- The remainders change no number. They show how few there are, so that the counters can be an array.
-- Joins as written: a customer's items must stream past the few candidates that they have.
WITH candidates AS (
    SELECT case_id, CAST(place AS UINTEGER) AS place, recent_say FROM $history JOIN $items USING (item_id) WHERE place <= $candidates
)
SELECT CAST(by_owners AS UINTEGER) % ($known + 1) AS by_owners, place % ($candidates + 1) AS place, sum(recent_say_of) AS together
FROM $history AS history
JOIN (SELECT item_id, by_owners FROM $items WHERE by_owners <= $known) USING (item_id)
JOIN (SELECT case_id, place, recent_say AS recent_say_of FROM candidates) USING (case_id)
GROUP BY 1, 2
