"""Bring the shop's data in."""
