"""Microsoft 365 (Exchange Online)."""

from carl.feedback.relays.provider import Limits, Provider

PROVIDER = Provider(
    "microsoft",
    ("smtp.office365.com", "smtp-legacy.office365.com", "smtp-mail.outlook.com"),
    account_refusals=(
        # Sent mail is stored in the sending mailbox, so "5.2.2 mailbox full" with these words is the shop's own.
        r"STOREDRV\.Submission\.Exception:(?!InvalidRecipients)",
        r"SubmissionQuotaExceeded|SendAsDenied",
        r"\b5\.2\.25[1-5]\b",  # The sender is throttled after repeated errors.
        r"\b5\.1\.90\b|\b5\.7\.(57|60|64|139|23[23]|50[1-3]|515|70[58]|750)\b",
    ),
    limits=Limits(connections=3, rate=30 / 60),
)
