-- Who may be mailed.

-- name: recipients
-- Consent, suppression and the last mail all go by the address. The planner and the sender both ask here.
-- types: barred=text, address_mailed_on=date
SELECT c.customer_id, c.email, c.address, c.name, c.first_name, c.language, c.attributes,
       coalesce(
           CASE WHEN c.address IS NULL THEN 'no_address' END,
           (SELECT min(s.cause) FROM suppressions s WHERE s.address = c.address),
           -- The least answer is 1 only if there is a yes and there is no no.
           (SELECT CASE min(CAST(o.consent AS integer)) WHEN 1 THEN NULL ELSE 'no_consent' END
            FROM customers o WHERE o.address = c.address),
           (SELECT min('no_consent') FROM withdrawals w WHERE w.address = c.address)
       ) AS barred,
       (SELECT max(p.mailed_on) FROM mails p WHERE p.address = c.address AND p.mailed_on <= :day) AS address_mailed_on
FROM customers c;

-- name: list-addresses
SELECT customer_id, address FROM customers ORDER BY customer_id;

-- name: list-addresses-of
SELECT customer_id, address FROM customers WHERE customer_id IN :customer_ids ORDER BY customer_id;

-- name: list-recipients
-- These customers, and any others who share their addresses.
SELECT customer_id, address, barred, address_mailed_on FROM ({recipients}) r
WHERE customer_id IN (
    SELECT customer_id FROM customers WHERE customer_id IN :customer_ids
    UNION
    SELECT o.customer_id FROM customers c JOIN customers o ON o.address = c.address WHERE c.customer_id IN :customer_ids
);

-- name: count-mailable
SELECT count(*) FROM ({recipients}) r WHERE barred IS NULL;

-- name: count-customers
-- types: listed=int, addressed=int, mailable=int
SELECT count(*) AS listed, count(address) AS addressed, count(*) - count(barred) AS mailable
FROM (SELECT address, barred FROM ({recipients}) r ORDER BY customer_id LIMIT :most) sample;

-- name: find-recipient
SELECT customer_id, email, name, first_name, language FROM customers WHERE customer_id = :customer_id;

-- name: find-objection
SELECT cause FROM suppressions WHERE address = :address
UNION ALL SELECT 'no_consent' FROM customers WHERE address = :address AND NOT consent
UNION ALL SELECT 'no_consent' FROM withdrawals WHERE address = :address;

-- name: list-forgotten
SELECT digest FROM forgotten WHERE digest IN :digests;

-- name: list-causes
SELECT cause FROM suppressions WHERE address = :address;

-- name: list-new-addresses
-- Where those who had these addresses are now. An address that is another customer's by now speaks for that one.
SELECT DISTINCT c.address FROM former_addresses f JOIN customers c ON c.customer_id = f.customer_id
WHERE f.address IN :addresses AND c.address IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM customers o WHERE o.address = f.address);

-- name: list-suppressions
SELECT address AS email, cause, suppressed_at FROM suppressions ORDER BY address, cause;
