"""What comes back from recipients and relays."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, Table, Text

from carl.store.tables.base import Id, Instant, Serial, metadata

clicks = Table(
    "clicks",
    metadata,
    Column("click_id", Serial, primary_key=True),
    Column("mail_id", Serial, ForeignKey("mails.mail_id", ondelete="CASCADE"), nullable=False, index=True),
    Column("slot", Integer, nullable=False),
    Column("clicked_at", Instant, nullable=False),
    Column("scanner", Boolean, nullable=False),
)

notices = Table(
    "notices",
    metadata,
    Column("notice_id", Id, primary_key=True),  # The same for a repeated event.
    Column("mail_id", Serial, ForeignKey("mails.mail_id", ondelete="CASCADE"), nullable=False, index=True),
    Column("verdict", Text, nullable=False),  # hard_bounce, complaint, unsubscribe, and those that suppress nobody.
    Column("noticed_at", Instant, nullable=False),
    Column("raw", Text),
)

mailboxes = Table(
    "mailboxes",
    metadata,
    Column("mailbox", Id, primary_key=True),  # Includes the folder's UIDVALIDITY, since UIDs start anew with it.
    Column("last_uid", BigInteger, nullable=False),
)
