-- One row per offer of an item that the customer has bought before, with its kind and its reason. If purchases come at
-- random, at a rate known only from the gaps so far, a silence lasts this long with the chance `silence_chance`.
WITH figures AS (
    SELECT
        recipient_id,
        item_id,
        purchases,
        purchases - 1 AS gaps,
        days_since_first - days_since_last AS span,
        (1 + days_since_last / greatest(span, $shortest_gap * gaps, 1)) ** -gaps AS silence_chance,
        CAST(greatest(round(span / greatest(gaps, 1)), 1) AS INTEGER) AS usual_gap,
        CASE usual_gap WHEN 1 THEN 'daily' ELSE 'every ' || usual_gap || ' days' END AS rhythm,
        CASE days_since_last WHEN 0 THEN 'on the last day' WHEN 1 THEN '1 day ago' ELSE days_since_last || ' days ago' END
            AS last_time,
        days_since_last
    FROM $histories SEMI JOIN (FROM $offers WHERE score > 1) USING (recipient_id, item_id)
)
SELECT
    recipient_id,
    item_id,
    CASE WHEN span > 0 AND silence_chance < $stopped_level THEN 'stopped' ELSE 'due' END AS kind,
    CASE
        WHEN span = 0 THEN 'Bought it once, ' || last_time || '.'
        WHEN kind = 'stopped' THEN 'Used to buy it about ' || rhythm || ', but not for ' || days_since_last || ' days.'
        WHEN gaps = 1 THEN 'Bought it twice, most recently ' || last_time || '.'
        ELSE 'Buys it about ' || rhythm || ', most recently ' || last_time || '.'
    END AS reason
FROM figures
