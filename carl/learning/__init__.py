"""What the models share: their protocol, boosted trees, sampling and array helpers."""
