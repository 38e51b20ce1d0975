"""Who may use the console. Only digests of passwords and tokens are stored."""

import re
import secrets
import unicodedata
from datetime import timedelta
from functools import cache
from hashlib import sha256
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection

from carl.core.errors import CarlError
from carl.jobs.workspace import Workspace
from carl.store import accounts as store

SHORTEST_PASSWORD = 12
SESSION_LIFE = timedelta(hours=12)
LINK_MINUTES = 15
MOST_TRIES, TRY_MINUTES = 5, 15

_NAME = re.compile(r"[\w.@+-]{1,64}")
_hasher = PasswordHasher()


def listing(workspace: Workspace) -> list[dict[str, Any]]:
    with workspace.reading() as db:
        return store.listing(db)


def add(workspace: Workspace, name: str, password: str) -> bool:
    """False if the account exists, which then stays as it is."""
    if not _NAME.fullmatch(_account(name)):
        raise CarlError("An account's name has up to 64 letters, digits and . _ - + @, and no spaces.")
    password_hash = _hash(password)
    with workspace.writing(store.LOCK) as db:
        return store.add(db, _account(name), password_hash, workspace.now())


def set_password(workspace: Workspace, name: str, password: str) -> None:
    """Ends the account's sessions."""
    password_hash = _hash(password)
    with workspace.writing(store.LOCK) as db:
        store.set_password_hash(db, account := _existing(db, name), password_hash)
        store.clear_attempts(db, _digest(account))


def remove(workspace: Workspace, name: str) -> None:
    with workspace.writing(store.LOCK) as db:
        store.remove(db, _existing(db, name))


def log_in(workspace: Workspace, name: str, password: str) -> str:
    """A new session's token. A name that has no account gets the same answers, after the same time."""
    account, now = _account(name), workspace.now()
    with workspace.writing(store.LOCK) as db:
        store.expire(db, now, attempts_before=now - timedelta(minutes=TRY_MINUTES))
        if store.count_attempts(db, _digest(account)) >= MOST_TRIES:
            raise CarlError(f"There have been too many tries with this name. Try again in {TRY_MINUTES} minutes.")
        # Counted before the check, so that guesses made at the same moment count too.
        store.add_attempt(db, _digest(account), now)
        known = store.password_hash(db, account) if _NAME.fullmatch(account) else None
    if _matches(known or _decoy(), password):
        with workspace.writing(store.LOCK) as db:
            if store.password_hash(db, account) == known:  # It may have been changed during the check.
                store.clear_attempts(db, _digest(account))
                return _new_token(workspace, db, account)
    raise CarlError("That name and password do not match.")


def login_link(workspace: Workspace, name: str, base_url: str) -> str:
    """A link that logs in once, within LINK_MINUTES."""
    with workspace.writing(store.LOCK) as db:
        return f"{base_url}/login?token={_new_token(workspace, db, _existing(db, name), by_link=True)}"


def log_in_by_link(workspace: Workspace, token: str) -> str:
    with workspace.writing(store.LOCK) as db:
        if not (account := store.find_login(db, _digest(token), by_link=True, now=workspace.now())):
            raise CarlError("That link has been used, or is too old.")
        store.end_login(db, _digest(token))
        return _new_token(workspace, db, account)


def logged_in(workspace: Workspace, token: str) -> str | None:
    """The account whose session this is."""
    with workspace.reading() as db:
        return store.find_login(db, _digest(token), by_link=False, now=workspace.now())


def log_out(workspace: Workspace, token: str) -> None:
    with workspace.writing(store.LOCK) as db:
        store.end_login(db, _digest(token))


def _new_token(workspace: Workspace, db: Connection, account: str, by_link: bool = False) -> str:
    token, life = secrets.token_urlsafe(24), timedelta(minutes=LINK_MINUTES) if by_link else SESSION_LIFE
    store.add_login(db, _digest(token), account, by_link, workspace.now() + life)
    return token


def _existing(db: Connection, name: str) -> str:
    if not store.password_hash(db, _account(name)):
        raise CarlError(f"There is no account {name!r}; `carl accounts list` shows them.")
    return _account(name)


def _account(name: str) -> str:
    return _normal(name).strip().lower()


def _normal(text: str) -> str:
    """Keyboards differ in how they spell a letter with an accent."""
    return unicodedata.normalize("NFKC", text)


def _hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise CarlError(f"A password needs at least {SHORTEST_PASSWORD} characters. A few words make a good one.")
    return _hasher.hash(_normal(password))


def _matches(password_hash: str, password: str) -> bool:
    try:
        return _hasher.verify(password_hash, _normal(password))
    except VerifyMismatchError:
        return False


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_urlsafe())


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
