-- name: find-source
SELECT read_until FROM sources WHERE kind = :kind AND source = :source;

-- name: list-forgotten
SELECT digest FROM forgotten;

-- name: list-products
SELECT product_id, title, url, image_url, description, parent_id, launched_on, first_seen_on, in_stock, withdrawn,
       price, category, attributes
FROM products;

-- name: count-latest-lines
-- types: lines=int, unmatched=int, example=text, guests=int, latest=datetime
SELECT count(*) AS lines, count(*) - count(p.product_id) AS unmatched, count(*) - count(l.customer_id) AS guests,
       min(l.product_id) FILTER (WHERE p.product_id IS NULL) AS example, max(l.ordered_at) AS latest
FROM (SELECT product_id, customer_id, ordered_at FROM order_lines ORDER BY ordered_at DESC LIMIT :most) l
LEFT JOIN products p ON p.product_id = l.product_id;

-- name: list-some-order-days
-- types: day=date, listed=bool
SELECT d.customer_id, d.day, c.customer_id IS NOT NULL AS listed
FROM (
    SELECT DISTINCT customer_id, date(ordered_at) AS day
    FROM (
        SELECT customer_id, ordered_at, quantity, cancelled FROM order_lines
        WHERE customer_id IS NOT NULL ORDER BY customer_id LIMIT :most
    ) l
    WHERE {is-purchase}
) d
LEFT JOIN customers c ON c.customer_id = d.customer_id;

-- name: find-latest-event
SELECT occurred_at FROM events ORDER BY occurred_at DESC LIMIT 1;

-- name: owns-table
SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass(:name);

-- name: list-refreshes
SELECT kind, refreshed_at FROM refreshes;
