"""Mailgun."""

from carl.feedback.relays.provider import Provider

PROVIDER = Provider(
    "mailgun",
    (".mailgun.org",),
    # New accounts are on probation, with an hourly cap. A sandbox domain takes only recipients listed in advance.
    account_refusals=(r"on probation", r"Domain \S+ is not allowed to send", r"Sandbox subdomains are for test"),
)
