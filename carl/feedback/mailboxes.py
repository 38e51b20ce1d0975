"""Fetch the mails that came back. Nothing is deleted, moved or marked as read."""

import imaplib
import mailbox
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from carl.core.errors import CarlError
from carl.feedback.reports import LONGEST_REPORT
from carl.settings.feedback import BounceSettings, OAuthSettings
from carl.settings.group import is_loopback

_TIMEOUT_SECONDS = 60


def read_path(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each mail in a file, an mbox, a maildir or a folder of files."""
    if not path.exists():
        raise CarlError(f"There is no file or folder {path}.")
    if path.is_dir():
        folders = [path / name for name in ("new", "cur") if (path / name).is_dir()] or [path]
        for file in (file for folder in folders for file in sorted(folder.glob("[!.]*")) if file.is_file()):
            with suppress(FileNotFoundError):  # A mail program moves a maildir's files as it reads them.
                yield from _read_file(file)
    else:
        yield from _read_file(path)


def _read_file(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        data = file.read(LONGEST_REPORT)
    if not data.startswith(b"From "):
        yield str(path), data.removeprefix(b"\xef\xbb\xbf").lstrip()
        return
    with closing(mailbox.mbox(path, create=False)) as box:
        for key in box.iterkeys():
            yield f"{path} #{int(key) + 1}", box.get_file(key).read(LONGEST_REPORT)


@dataclass(frozen=True)
class Folder:
    name: str  # Changes when the server numbers the folder's mails anew.
    client: imaplib.IMAP4

    def mails_after(self, last_uid: int) -> Iterator[tuple[int, bytes]]:
        # RFC 3501: a range that ends in * holds the last mail even if its UID is lower.
        found = b" ".join(filter(None, _ok(self.client.uid("SEARCH", f"UID {last_uid + 1}:*"))))
        for uid in sorted(uid for uid in map(int, found.split()) if uid > last_uid):
            parts = _ok(self.client.uid("FETCH", str(uid), f"(BODY.PEEK[]<0.{LONGEST_REPORT}>)"))
            yield from ((uid, part[1]) for part in parts if isinstance(part, tuple))


@contextmanager
def open_folder(url: str, settings: BounceSettings) -> Iterator[Folder]:
    parts = urlsplit(url)
    folder = unquote(parts.path.strip("/")) or "INBOX"
    try:
        with _connect(parts, ssl.create_default_context(cafile=settings.ca_file)) as client:
            _log_in(client, unquote(parts.username or ""), unquote(parts.password or ""), settings.oauth)
            if not folder.isascii() or client.select(f'"{folder}"', readonly=True)[0] != "OK":
                raise CarlError(f"The bounce mailbox at {parts.hostname} has no folder {folder}.")
            validity = int(client.response("UIDVALIDITY")[1][0] or 0)
            yield Folder(f"{parts.username}@{parts.hostname}/{folder};{validity}", client)
    except (imaplib.IMAP4.error, OSError) as error:
        raise CarlError(f"Carl cannot read the bounce mailbox at {parts.hostname}: {error}.") from None


def _connect(url: SplitResult, tls: ssl.SSLContext) -> imaplib.IMAP4:
    if url.scheme == "imaps":
        return imaplib.IMAP4_SSL(url.hostname or "", url.port or 993, ssl_context=tls, timeout=_TIMEOUT_SECONDS)
    client = imaplib.IMAP4(url.hostname or "", url.port or 143, timeout=_TIMEOUT_SECONDS)
    if not is_loopback(url.hostname):
        client.starttls(tls)
    return client


def _log_in(client: imaplib.IMAP4, user: str, password: str, oauth: OAuthSettings | None) -> None:
    try:
        if oauth:
            # A server that refuses the token sends its reason as a challenge, and wants an empty answer to it.
            login = f"user={user}\1auth=Bearer {_access_token(oauth)}\1\1".encode()
            client.authenticate("XOAUTH2", lambda challenge: b"" if challenge else login)
        elif "AUTH=PLAIN" in client.capabilities:  # LOGIN takes only ASCII.
            client.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
        else:
            client.login(user, password)
    except (imaplib.IMAP4.error, UnicodeError):  # The server's answer may quote the password.
        remedy = "the app's permissions" if oauth else "CARL_BOUNCES__URL (Microsoft 365 needs bounces.oauth)"
        raise CarlError(f"The bounce mailbox refused the login of {user}; check {remedy}.") from None


def _access_token(oauth: OAuthSettings) -> str:
    import httpx  # Slow to import, and few shops need it here.

    form = {"grant_type": "client_credentials", "scope": oauth.scope}
    form |= {"client_id": oauth.client_id, "client_secret": oauth.client_secret.get_secret_value()}
    try:
        answer = httpx.post(oauth.token_url, data=form, timeout=_TIMEOUT_SECONDS).json()
    except (httpx.HTTPError, ValueError) as error:
        raise CarlError(f"Carl got no answer in JSON from {oauth.token_url}: {error}.") from None
    if not isinstance(answer, dict) or "access_token" not in answer:
        why = answer.get("error") if isinstance(answer, dict) else None
        raise CarlError(f"{oauth.token_url} gave no token ({why or 'no reason'}); check the settings in bounces.oauth.")
    return str(answer["access_token"])


def _ok(response: tuple[str, list[Any]]) -> list[Any]:
    if response[0] != "OK":
        raise imaplib.IMAP4.error(response[1])
    return response[1]
