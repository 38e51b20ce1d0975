-- name: count-handed-over
SELECT count(*) FROM mails WHERE tried_at >= :since AND state IN ('sending', 'sent', 'unknown') AND {is-real};

-- name: list-customers
SELECT customer_id FROM customers WHERE customer_id IN :customer_ids;
