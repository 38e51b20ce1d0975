"""Clients for the APIs of Shopify and WooCommerce. They talk to the shop, and never to Carl's database."""
