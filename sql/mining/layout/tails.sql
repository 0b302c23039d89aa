(
        SELECT first_item, item_ids[1:list_position(item_ids, first_item) - 1] AS partners$beside
        FROM (
            -- UNNEST is ten times as slow in FROM as in SELECT.
            SELECT item_ids, unnest(item_ids) AS first_item$beside
            FROM (
                -- A slice copies its whole list, so the lists are cut down first. Unsigned, a remainder's range shows.
                SELECT CAST(list_filter(item_ids, lambda id: id <= $last) AS UINTEGER[]) AS item_ids$beside
                FROM $baskets
            ) AS trimmed
        ) AS lines
        WHERE first_item >= $first
    ) AS tails
