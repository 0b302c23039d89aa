-- One row per row of the source, with the calendar day of its moment.
SELECT source.*, moments.day AS $alias
FROM $rows AS source LEFT JOIN $moments AS moments ON moments.moment = source.$moment
