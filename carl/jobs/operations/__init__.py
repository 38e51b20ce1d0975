"""Keep an installation healthy: checks, privacy requests and scheduled runs."""
