-- What the shop sold before the morning of a day, guests included.

-- name: list-purchases
-- Turnover is in whole cents, so that the order of the rows cannot change its sum. The thousandth keeps SQLite and
-- Postgres from rounding a half differently.
-- types: cents=float
SELECT product_id, customer_id, ordered_at, nth,
       round(quantity * coalesce(unit_price, (SELECT price FROM products p WHERE p.product_id = l.product_id), 1) * 100
             + 0.001) AS cents
FROM order_lines l
WHERE ordered_at >= :since AND ordered_at < :before AND {is-purchase};

-- name: find-later-line
SELECT ordered_at FROM order_lines WHERE ordered_at >= :since ORDER BY ordered_at LIMIT 1 OFFSET :lines;

-- name: list-earlier-sales
-- One row a product, dated by its first sale. Days are compared, because SQLite would else read nearly all lines
-- through an index, four times slower.
-- types: day=date, orders=int
SELECT product_id, date(min(ordered_at)) AS day, count(*) AS orders
FROM order_lines
WHERE date(ordered_at) < date(:before) AND {is-purchase}
GROUP BY product_id;

-- name: list-latest-buyers
SELECT customer_id
FROM order_lines
WHERE ordered_at >= :since AND ordered_at < :before AND {is-purchase} AND customer_id IS NOT NULL
GROUP BY customer_id
ORDER BY max(ordered_at) DESC, customer_id;
