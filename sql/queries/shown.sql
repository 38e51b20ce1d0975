-- name: list-last-items
-- types: place=int
SELECT customer_id, items, place
FROM (
    SELECT customer_id, items, row_number() OVER (PARTITION BY customer_id ORDER BY mailed_on DESC, mail_id DESC) AS place
    FROM mails
    WHERE customer_id IN :customer_ids AND mailed_on < :day AND state IN ('sent', 'unknown')
) ranked
WHERE place <= :mails;
