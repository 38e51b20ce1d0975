"""Act on what comes back from recipients and relays, and report the results."""
