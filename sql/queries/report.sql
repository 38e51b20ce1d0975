-- What became of the mails that fell due on :since or later. Rehearsals count for nothing.

-- name: list-mails
-- types: person=int
SELECT mail_id, dense_rank() OVER (ORDER BY address) AS person, arm, holdout_share, newsletter_share, planned_on,
       state, mailed_on
FROM mails
WHERE planned_on >= :since AND {is-real};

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
SELECT l.customer_id, l.order_id, l.product_id, l.ordered_at, l.quantity,
       coalesce(l.unit_price, p.price, 0) AS unit_price
FROM order_lines l LEFT JOIN products p ON p.product_id = l.product_id
WHERE l.customer_id IN :customer_ids AND l.ordered_at >= :since AND l.ordered_at < :before AND NOT l.cancelled;

-- name: list-items
SELECT mail_id, items FROM mails WHERE mail_id BETWEEN :first AND :last AND state IN ('sent', 'unknown');

-- name: list-families
-- types: family=text
SELECT product_id, coalesce(parent_id, product_id) AS family, title FROM products ORDER BY product_id;

-- name: list-models
SELECT kind, as_of, due_on, score, metrics FROM models WHERE as_of <= :day ORDER BY kind, as_of, due_on;
