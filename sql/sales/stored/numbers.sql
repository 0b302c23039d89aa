-- One row per slice that is added, with the part and the day of its lines.
SELECT unnest(from_json($json, '[{"added_part": "INTEGER", "added_day": "DATE", "slice": "INTEGER"}]'), recursive := true)
