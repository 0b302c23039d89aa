-- One row per item that could go, from the best covered. Most of its sales are to people who also buy a substitute, its
-- first substitute sells more, and both are still on sale. Variants are left out, as they may be the halves of a set.
-- Each need is there once. An item's sales are its revenue or, with no amounts, its baskets.
WITH reviewed AS (
    SELECT *, coalesce(revenue, baskets) AS sales FROM $review WHERE item NOT IN (
$gone
    )
),
droppable AS (
    SELECT own.item, substitute, own.need, own.sales, own.covered_share, own.sales * (1 - own.covered_share) AS at_risk
    FROM reviewed AS own
    JOIN $substitutes AS pairs ON pairs.item = own.item AND pairs.rank = 1 AND NOT pairs.is_variant
    JOIN reviewed AS other ON other.item = substitute
    WHERE own.covered_share >= $well_covered AND own.sales > 0 AND other.sales > own.sales
)
SELECT *, count(*) OVER () AS total
FROM droppable
QUALIFY row_number() OVER (PARTITION BY need ORDER BY covered_share DESC, item) = 1
ORDER BY covered_share DESC, item
LIMIT $most
