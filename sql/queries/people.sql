-- One person's records. :who is a customer id or an email as typed, and :addresses holds address keys.

-- name: list-named-customers
-- An email without an @ is a placeholder, which many people may share.
SELECT customer_id, address FROM customers
WHERE customer_id = :who OR (lower(email) = lower(:who) AND email LIKE '%@%');

-- name: list-customers-at
SELECT customer_id, address FROM customers WHERE address IN :addresses;

-- name: list-earlier-addresses
SELECT customer_id, address FROM mails WHERE customer_id IN :customer_ids OR address IN :addresses
UNION
SELECT customer_id, address FROM former_addresses WHERE customer_id IN :customer_ids OR address IN :addresses
ORDER BY customer_id;

-- name: find-customer-id
SELECT customer_id FROM order_lines WHERE customer_id = :who
UNION ALL SELECT customer_id FROM events WHERE customer_id = :who
UNION ALL SELECT customer_id FROM mails WHERE customer_id = :who
LIMIT 1;
