-- name: customers
-- The columns that a rule can name.
SELECT customer_id, email, name, first_name, language, attributes FROM customers;
