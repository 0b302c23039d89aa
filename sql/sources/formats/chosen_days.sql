JOIN (
    SELECT day, (number - 1)::integer FROM unnest(ARRAY[$days]::text[]) WITH ORDINALITY AS listed (day, number)
) AS "(chosen)" ("(chosen day)", $file) ON "(chosen day)" = $day
