-- What became of the mails that fell due on :since or later. Rehearsals count for nothing.

-- name: list-mails
-- types: person=int
-- With the earlier ones that belong to an experiment, since they say when an address joined it.
SELECT mail_id, dense_rank() OVER (ORDER BY address) AS person, arm, holdout_share, newsletter_share, variant_share,
       planned_on, state, mailed_on
FROM mails
WHERE (planned_on >= :since OR holdout_share + newsletter_share + variant_share > 0) AND {is-real};

-- name: count-deliveries
-- types: tried=bool, expired=bool, mails=int
SELECT send_on, state, reason, attempts > 0 AS tried, state = 'cancelled' AND coalesce(reason, '') = :too_late AS expired,
       approved, count(*) AS mails
FROM mails
WHERE (planned_on >= :since OR state = 'queued') AND send_on <= :today AND arm <> 'holdout' AND {is-real}
GROUP BY 1, 2, 3, 4, 5, 6;

-- name: find-last-planned-day
SELECT planned_on FROM mails WHERE {is-real} ORDER BY planned_on DESC LIMIT 1;

-- name: list-reach
-- A mail reaches its own customer, and any other record with the same address.
SELECT customer_id, mail_id, planned_on
FROM mails
WHERE customer_id IN :customer_ids AND planned_on >= :since AND {is-real}
UNION
SELECT c.customer_id, m.mail_id, m.planned_on
FROM customers c JOIN mails m ON m.address = c.address
WHERE c.customer_id IN :customer_ids AND m.planned_on >= :since AND {is-real};

-- name: list-reached-customers
SELECT customer_id FROM mails WHERE planned_on >= :since AND {is-real}
UNION
SELECT c.customer_id FROM customers c JOIN mails m ON m.address = c.address
WHERE m.planned_on >= :since AND {is-real}
ORDER BY 1;

-- name: list-clicks
SELECT c.mail_id, c.slot, c.clicked_at
FROM clicks c JOIN mails m ON m.mail_id = c.mail_id
WHERE NOT c.scanner AND m.planned_on >= :since AND {is-real};

-- name: list-notices
SELECT DISTINCT n.mail_id, n.verdict
FROM notices n JOIN mails m ON m.mail_id = n.mail_id
WHERE m.planned_on >= :since AND {is-real};

-- name: list-lines
-- A line that names no currency is in the shop's. One in another currency counts as an order, but earns nothing.
SELECT l.customer_id, l.order_id, l.product_id, l.ordered_at, l.quantity,
       CASE WHEN l.currency <> :currency THEN 0
            WHEN l.unit_price IS NULL AND p.currency <> :currency THEN 0
            ELSE coalesce(l.unit_price, p.price, 0) END AS unit_price
FROM order_lines l LEFT JOIN products p ON p.product_id = l.product_id
WHERE l.customer_id IN :customer_ids AND l.ordered_at >= :since AND l.ordered_at < :before AND NOT l.cancelled;

-- name: list-orders
-- types: revenue=float
SELECT customer_id, min(ordered_at) AS ordered_at, sum(quantity * unit_price) AS revenue
FROM ({list-lines}) l
WHERE quantity > 0
GROUP BY customer_id, order_id;

-- name: count-currencies
-- types: lines=int
SELECT currency, count(*) AS lines
FROM order_lines
WHERE ordered_at >= :since AND currency IS NOT NULL AND {is-purchase}
GROUP BY currency;

-- name: list-items
SELECT mail_id, items FROM mails WHERE mail_id BETWEEN :first AND :last AND state IN ('sent', 'unknown');

-- name: list-families
-- types: family=text
SELECT product_id, coalesce(parent_id, product_id) AS family, title FROM products ORDER BY product_id;

-- name: list-models
SELECT kind, as_of, due_on, score, metrics FROM models WHERE as_of <= :day ORDER BY kind, as_of, due_on;
