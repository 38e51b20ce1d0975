-- Withdrawals, and what follows a customer to a new address.
-- During an import, the table `listed` has the source's customers (n), and `customers` still has the stored ones (c).
-- The parameters are the fields of Origin.

-- name: is-newer
coalesce(c.dated_at, :long_ago) <= :dated_at

-- name: date-live-yeses
-- A live source that showed the no and now shows a yes has recorded the change itself.
UPDATE listed SET consent_at = :dated_at
WHERE consent AND consent_at IS NULL
  AND customer_id IN (SELECT customer_id FROM withdrawals WHERE live_source = :live_source);

-- name: new-withdrawals
-- A no after the customer's yes. It counts in an older file too, unless the stored yes is dated after it.
SELECT n.customer_id, n.address, c.address AS stored_address, :live_source AS live_source,
       CASE
           -- Some shops leave the date of the yes beside a no, so that date must be a later one to count.
           WHEN n.consent_at > coalesce(c.consent_at, :long_ago) THEN n.consent_at
           WHEN NOT c.consent AND n.consent_at IS NOT NULL THEN n.consent_at
           -- The no is repeated. A yes later that day may come with a date and no time, and must still lift it.
           WHEN NOT c.consent THEN :day_before
           WHEN c.consent_at > :dated_at THEN c.consent_at
           ELSE :dated_at
       END AS withdrawn_at
FROM listed n JOIN customers c ON c.customer_id = n.customer_id
WHERE n.said_no AND (c.first_yes_at <= :written_at OR (c.consent AND c.consent_at < n.consent_at))
  AND ({is-newer} OR NOT coalesce(c.consent AND c.consent_at > coalesce(n.consent_at, :dated_at), false))
UNION ALL
-- A first no at an address that had a yes under another id.
SELECT n.customer_id, n.address, NULL, :live_source, coalesce(n.consent_at, :dated_at)
FROM listed n
WHERE n.said_no
  AND EXISTS (
      SELECT 1 FROM customers o
      WHERE o.address = n.address AND o.customer_id <> n.customer_id AND o.first_yes_at < :dated_at
  )
  AND NOT EXISTS (SELECT 1 FROM customers c WHERE c.customer_id = n.customer_id AND NOT c.consent)
UNION ALL
-- A yes from before the stored no, by the file's date or by its own.
SELECT n.customer_id, n.address, c.address, NULL, coalesce(c.consent_at, c.dated_at)
FROM listed n JOIN customers c ON c.customer_id = n.customer_id
WHERE n.consent AND NOT c.consent AND (c.dated_at > :newer_than OR c.consent_at > n.consent_at);

-- name: add-withdrawals
WITH w AS ({new-withdrawals})
INSERT INTO withdrawals (customer_id, address, withdrawn_at, live_source)
SELECT customer_id, address, max(withdrawn_at), max(live_source)
FROM (
    SELECT customer_id, coalesce(address, '') AS address, withdrawn_at, live_source FROM w
    UNION ALL
    SELECT customer_id, stored_address, withdrawn_at, live_source FROM w WHERE stored_address IS NOT NULL
) each_address
WHERE true  -- SQLite needs a WHERE before ON CONFLICT.
GROUP BY customer_id, address
{keep-the-later-withdrawal};

-- name: keep-the-later-withdrawal
ON CONFLICT (customer_id, address) DO UPDATE SET
    withdrawn_at = CASE WHEN excluded.withdrawn_at > withdrawals.withdrawn_at
                        THEN excluded.withdrawn_at ELSE withdrawals.withdrawn_at END,
    live_source = coalesce(excluded.live_source, withdrawals.live_source)

-- name: note-older-yeses
-- An older file changes no customer, but it can tell when they first said yes, or date the yes that they have.
UPDATE customers AS c SET
    first_yes_at = CASE WHEN c.first_yes_at < :dated_at THEN c.first_yes_at ELSE :dated_at END,
    consent_at = CASE WHEN c.consent AND n.consent_at > coalesce(c.consent_at, :long_ago)
                      THEN n.consent_at ELSE c.consent_at END
FROM listed n
WHERE c.customer_id = n.customer_id AND n.consent AND c.dated_at > :newer_than;

-- name: moves
-- From the older address to the newer, whichever of the two is the stored one. Either may be missing.
SELECT n.customer_id,
       CASE WHEN {is-newer} THEN c.address ELSE n.address END AS old_address,
       CASE WHEN {is-newer} THEN n.address ELSE c.address END AS new_address
FROM listed n JOIN customers c ON c.customer_id = n.customer_id
WHERE coalesce(n.address, '') <> coalesce(c.address, '')
  AND ({is-newer} OR (n.address IS NOT NULL AND NOT EXISTS (
      SELECT 1 FROM former_addresses f WHERE f.customer_id = n.customer_id AND f.address = n.address
  )))

-- name: moves-by-last-address
-- A customer who had no address in between comes from those that they had before.
SELECT m.customer_id, coalesce(m.old_address, f.address) AS old_address, m.new_address
FROM ({moves}) m LEFT JOIN former_addresses f ON m.old_address IS NULL AND f.customer_id = m.customer_id
WHERE m.new_address IS NOT NULL

-- name: carry-withdrawals
WITH m AS ({moves-by-last-address})
INSERT INTO withdrawals (customer_id, address, withdrawn_at, live_source)
SELECT customer_id, new_address, max(withdrawn_at), max(live_source)
FROM (
    SELECT m.customer_id, m.new_address, w.withdrawn_at, w.live_source
    FROM m JOIN withdrawals w ON w.customer_id = m.customer_id
    UNION ALL
    SELECT m.customer_id, m.new_address, w.withdrawn_at, NULL FROM m JOIN withdrawals w ON w.address = m.old_address
) carried
WHERE true
GROUP BY customer_id, new_address
{keep-the-later-withdrawal};

-- name: carry-suppressions
-- The copy keeps the time and the mail, so that undoing the unsubscribe finds it.
INSERT INTO suppressions (address, cause, suppressed_at, mail_id)
SELECT m.new_address, s.cause, s.suppressed_at, s.mail_id
FROM ({moves-by-last-address}) m JOIN suppressions s ON s.address = m.old_address
WHERE s.cause IN :causes
ON CONFLICT DO NOTHING;

-- name: add-former-addresses
INSERT INTO former_addresses (customer_id, address)
SELECT customer_id, old_address FROM ({moves}) m WHERE old_address IS NOT NULL
ON CONFLICT DO NOTHING;

-- name: overruled
-- Withdrawals at an address that has a later yes.
SELECT w.customer_id, w.address FROM withdrawals w
WHERE EXISTS (SELECT 1 FROM customers c WHERE c.address = w.address AND c.consent AND c.consent_at > w.withdrawn_at)

-- name: clear-overruled-noes
-- The later yes may come under a new id. The no of the old one would go on barring the address.
UPDATE customers SET consent = NULL, consent_at = NULL
WHERE NOT consent AND (customer_id, address) IN ({overruled});

-- name: lift-withdrawals
DELETE FROM withdrawals
WHERE (customer_id, address) IN ({overruled}) OR EXISTS (
    SELECT 1 FROM customers c
    WHERE c.customer_id = withdrawals.customer_id AND c.consent AND c.consent_at > withdrawals.withdrawn_at
);

-- name: find-withdrawal
SELECT customer_id FROM withdrawals WHERE address = :address;

-- name: date-yeses-at
UPDATE customers SET consent_at = :now WHERE address = :address AND consent;

-- name: clear-other-noes-at
UPDATE customers SET consent = NULL, consent_at = NULL
WHERE address = :address AND NOT consent AND EXISTS (SELECT 1 FROM customers c WHERE c.address = :address AND c.consent);

-- name: delete-withdrawals-at
DELETE FROM withdrawals
WHERE address = :address OR customer_id IN (SELECT customer_id FROM customers WHERE address = :address);

-- name: waiting
-- CROSS JOIN makes SQLite start from the withdrawals, which are few.
SELECT c.customer_id, c.email, max(w.withdrawn_at) AS withdrawn_at
FROM withdrawals w CROSS JOIN customers c
WHERE c.address = w.address AND c.consent
GROUP BY c.customer_id, c.email

-- name: list-waiting
{waiting} ORDER BY c.customer_id;

-- name: count-waiting
SELECT count(*) FROM ({waiting}) w;
