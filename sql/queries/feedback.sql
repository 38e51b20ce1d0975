-- Links, notices and suppression. Nobody has ever been sent a rehearsal's key or tokens.

-- name: list-clicked-mails
SELECT click_token, mail_id, items FROM mails WHERE click_token IN :tokens AND {is-real};

-- name: list-product-urls
SELECT product_id, url FROM products WHERE product_id IN :product_ids;

-- name: list-mail-ids
SELECT click_token, mail_id FROM mails WHERE click_token IN :tokens;

-- name: list-named-mails
-- types: present_address=text
SELECT mail_id, mails.address, customers.address AS present_address, language, key, unsubscribe_token, relay_reply
FROM mails LEFT JOIN customers USING (customer_id)
WHERE (key IN :references OR unsubscribe_token IN :references OR mails.address IN :addresses) AND {is-real}
ORDER BY mail_id DESC;

-- name: find-last-uid
SELECT last_uid FROM mailboxes WHERE mailbox = :mailbox;
