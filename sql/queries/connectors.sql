-- name: find-cursor
SELECT fingerprint, latest_change, fetched_at, listed_at FROM cursors WHERE connector = :connector AND kind = :kind;

-- name: list-aliases
SELECT account, customer_id FROM customer_aliases WHERE connector = :connector;

-- name: list-keyed-by-address
SELECT customer_id FROM customers c
WHERE customer_id = address AND NOT EXISTS (SELECT 1 FROM customer_aliases a WHERE a.customer_id = c.customer_id);

-- name: list-buyers
SELECT DISTINCT order_id, customer_id FROM order_lines WHERE order_id IN :order_ids AND customer_id IS NOT NULL;

-- name: list-orders
SELECT order_id FROM listed_orders WHERE connector = :connector AND placed_at >= :since;

-- name: list-checkouts
SELECT order_id, placed_at, customer_id, address, name, first_name, consent FROM listed_orders
WHERE connector = :connector AND (address IS NOT NULL OR consent IS NOT NULL);

-- name: list-marks
SELECT customer_id, w.address, w.mark, c.consent_at
FROM write_backs w JOIN customers c USING (customer_id, address)
WHERE w.mark IS NOT NULL AND c.consent;

-- name: list-unwritten
-- Those who said no to Carl while the shop has a yes. What has failed before comes last, so that it blocks nothing.
SELECT c.customer_id, c.address, c.consent_at, s.suppressed_at,
       coalesce(a.account, nullif(c.customer_id, c.address)) AS account,
       (SELECT o.order_id FROM listed_orders o
        WHERE o.connector = :connector AND o.consent IS NOT NULL
          AND (o.customer_id = c.customer_id OR (o.customer_id IS NULL AND o.address = c.address))
        ORDER BY o.placed_at DESC, o.order_id DESC LIMIT 1) AS order_id
FROM (
    SELECT address, max(suppressed_at) AS suppressed_at FROM suppressions WHERE cause IN :causes GROUP BY address
) s
JOIN customers c ON c.address = s.address AND c.consent
LEFT JOIN customer_aliases a ON a.connector = :connector AND a.customer_id = c.customer_id
LEFT JOIN write_backs w ON w.customer_id = c.customer_id AND w.address = c.address
WHERE w.settled_at IS NULL OR (w.mark IS NULL AND w.settled_at < s.suppressed_at)
ORDER BY w.tried_at NULLS FIRST, s.suppressed_at, c.customer_id;

-- name: count-undone
SELECT count(*)
FROM write_backs w
WHERE mark IS NOT NULL AND settled_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM suppressions s WHERE s.address = w.address);
