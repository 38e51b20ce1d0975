-- The shop's products.

-- name: list-products
SELECT product_id, title, description, coalesce(parent_id, product_id) AS family, launched_on, first_seen_on,
       in_stock AND NOT withdrawn AS available, price, category, attributes
-- types: family=text, available=bool
FROM products
WHERE launched_on IS NULL OR launched_on <= :day
ORDER BY product_id;

-- name: list-shown-products
-- types: available=bool
SELECT product_id, title, url, image_url, description, price, in_stock AND NOT withdrawn AS available
FROM products
WHERE product_id IN :product_ids;
