"""Planned mails."""

revision, down_revision = "0007", "0006"


def upgrade() -> None:
    pass
