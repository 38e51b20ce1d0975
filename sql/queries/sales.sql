-- What the shop sold before the morning of a day, guests included.

-- name: is-earlier-purchase
-- Nearly every line is. Compared as days, because SQLite would else read them all through an index, four times slower.
date(ordered_at) < date(:before) AND {is-purchase}

-- name: counts
-- types: day=date, orders=int, buyers=int
product_id, date(ordered_at) AS day, count(*) AS orders, count(customer_id) FILTER (WHERE nth = 0) AS buyers

-- name: by-product-and-day
WHERE ordered_at >= :since AND ordered_at < :before AND {is-purchase}
GROUP BY product_id, date(ordered_at)

-- name: list-daily-counts
SELECT {counts} FROM order_lines {by-product-and-day};

-- name: list-daily-sales
-- Turnover is summed in whole cents, so that the order of the rows cannot change it. The thousandth keeps SQLite and
-- Postgres from rounding a half differently.
-- types: turnover=float
SELECT {counts}, sum(round(quantity * coalesce(unit_price, price, 1) * 100 + 0.001)) / 100 AS turnover
FROM order_lines JOIN products USING (product_id)
{by-product-and-day};

-- name: list-earlier-sales
-- One row a product, dated by its first sale.
-- types: day=date, orders=int
SELECT product_id, date(min(ordered_at)) AS day, count(*) AS orders
FROM order_lines
WHERE {is-earlier-purchase}
GROUP BY product_id;

-- name: list-first-buyers
-- types: day=date, first_buyers=int
SELECT product_id, date(first_at) AS day, count(*) AS first_buyers
FROM (
    SELECT product_id, min(ordered_at) AS first_at
    FROM order_lines
    WHERE {is-earlier-purchase} AND customer_id IS NOT NULL
    GROUP BY product_id, customer_id
) firsts
WHERE first_at >= :since
GROUP BY product_id, date(first_at);

-- name: list-latest-buyers
SELECT customer_id
FROM order_lines
WHERE ordered_at >= :since AND ordered_at < :before AND {is-purchase} AND customer_id IS NOT NULL
GROUP BY customer_id
ORDER BY max(ordered_at) DESC, customer_id;
