"""Plan, inspect and send the day's mails."""
