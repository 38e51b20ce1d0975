-- name: find-queue-version
SELECT (SELECT max(mail_id) FROM mails) AS mail_id, EXISTS (SELECT 1 FROM mails WHERE state = 'queued') AS waiting;

-- name: count-upcoming
SELECT send_on, count(*) AS mail_count FROM upcoming_mails GROUP BY send_on;

-- name: upcoming
SELECT u.send_on, u.customer_id, u.arm, u.items, u.planned, u.needs_approval, c.name, c.email
FROM upcoming_mails u
JOIN customers c ON c.customer_id = u.customer_id;

-- name: list-upcoming
SELECT * FROM ({upcoming}) m WHERE send_on = :day AND customer_id > :after ORDER BY customer_id LIMIT :most;

-- name: find-upcoming
SELECT * FROM ({upcoming}) m WHERE customer_id = :customer_id AND send_on >= :day ORDER BY send_on LIMIT 1;

-- name: list-matched-customers
SELECT c.customer_id, c.name, c.email
FROM matched_customers m
JOIN customers c ON c.customer_id = m.customer_id
WHERE m.rule_key = :rule_key AND m.customer_id > :after
ORDER BY m.customer_id
LIMIT :most;

-- name: list-matched-products
SELECT p.product_id, p.title, p.category
FROM matched_products m
JOIN products p ON p.product_id = m.product_id
WHERE m.rule_key = :rule_key AND m.product_id > :after
ORDER BY m.product_id
LIMIT :most;

-- name: find-customer
SELECT customer_id, name, email, address, language, consent, deleted FROM customers WHERE customer_id = :customer_id;

-- name: list-suppressions
SELECT cause, suppressed_at FROM suppressions WHERE address = :address ORDER BY suppressed_at;

-- name: list-customer-mails
SELECT mail_id, planned_on, sent_at, state, reason, arm, items
FROM mails
WHERE customer_id = :customer_id AND NOT rehearsal AND mail_id < :below
ORDER BY mail_id DESC
LIMIT :most;

-- name: list-customer-clicks
SELECT k.mail_id, k.slot, min(k.clicked_at) AS clicked_at
FROM mails m
JOIN clicks k ON k.mail_id = m.mail_id
WHERE m.customer_id = :customer_id AND NOT k.scanner
GROUP BY k.mail_id, k.slot;

-- name: list-titles
SELECT product_id, title FROM products WHERE product_id IN :product_ids;
