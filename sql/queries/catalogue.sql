-- The shop's products.

-- name: products
-- types: family=text
SELECT product_id, parent_id, coalesce(parent_id, product_id) AS family, title, url, image_url, description, category,
       launched_on, first_seen_on, in_stock AND NOT withdrawn AS in_stock, withdrawn, promotable, attributes,
       price, sale_price, sale_from, sale_until, currency, as_of
FROM products;

-- name: list-launched
SELECT product_id, parent_id, family, title, url, description, category, launched_on, first_seen_on, in_stock,
       promotable, price, attributes
FROM ({products}) p
WHERE launched_on IS NULL OR launched_on <= :day
ORDER BY product_id;

-- name: list-by-id
SELECT * FROM ({products}) p WHERE product_id IN :product_ids;

-- name: list-current
SELECT * FROM ({products}) p WHERE NOT withdrawn ORDER BY product_id;

-- name: list-some-ids
SELECT min(product_id) AS product_id FROM ({products}) p
WHERE in_stock
GROUP BY family
ORDER BY max(launched_on) DESC NULLS LAST, family
LIMIT :most;
