-- The mails that wait to be sent.

-- name: count-waiting
SELECT count(*) FROM mails WHERE state = 'queued' AND {is-real};

-- name: count-mailed
SELECT count(*) FROM mails WHERE mailed_on = :day AND state IN ('sending', 'sent', 'unknown');

-- name: queued
-- Waiting mails, with what is true of their customers now.
-- types: present_address=text, next_order_on=date
SELECT m.mail_id, m.attempts, m.tried_at, m.rehearsal, m.planned_on, m.send_on, m.expected_on, m.approved, m.key,
       m.customer_id, m.address, m.arm, m.items, m.click_token, m.unsubscribe_token,
       r.email, r.name, r.first_name, r.language, r.attributes, r.address AS present_address, r.barred,
       r.address_mailed_on,
       (SELECT date(l.ordered_at) FROM order_lines l
        WHERE l.customer_id = m.customer_id AND l.ordered_at > m.last_order_on AND date(l.ordered_at) > m.last_order_on
          AND {is-purchase}
        ORDER BY l.ordered_at LIMIT 1) AS next_order_on
FROM mails m
LEFT JOIN ({recipients.recipients}) r ON r.customer_id = m.customer_id
WHERE m.state = 'queued' AND (:anyone OR m.customer_id IN :customer_ids);

-- name: sendable
SELECT * FROM ({queued}) q WHERE {is-real} AND send_on <= :today AND (approved OR NOT :approval);

-- name: list-in-line
-- Untried mails, and deferred ones that a new run has lined up again.
{sendable} AND tried_at = :never AND mail_id > :after ORDER BY mail_id LIMIT :most;

-- name: list-set-back
-- Mails that an earlier run tried. They come last, so that one which stops the run cannot hold up the rest.
{sendable} AND tried_at > :never AND tried_at < :started ORDER BY tried_at, mail_id LIMIT :most;

-- name: list-rehearsable
SELECT * FROM ({queued}) q WHERE date(planned_on) <= :day ORDER BY mail_id;
