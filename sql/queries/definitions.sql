-- Conditions that any query can name in braces.

-- name: is-purchase
-- Of order_lines. A return has a negative quantity.
quantity > 0 AND NOT cancelled

-- name: is-real
-- Of mails. A rehearsal's mails are never sent, and count for nothing.
NOT rehearsal
