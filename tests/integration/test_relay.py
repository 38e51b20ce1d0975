"""One connection, against a real server: TLS, login and the bytes on the wire."""

import ssl
from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from carl.core.delivery import Envelope
from carl.deliver import relay as client
from carl.deliver.replies import Result
from carl.feedback.relays import provider_at
from carl.settings.mail import MailSettings
from tests.support.relay import Relay

PASSWORD = "p@ss/word#1"
LETTER = Envelope("news@shop.example", "c@example.com", b"Subject: Hi\r\n\r\n.\r\n..two\r\nend\r\n")
# aiosmtpd's own use of its deprecated attribute.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


def certificate(authority, name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context


def check_login(server, session, envelope, mechanism, login):
    said = f"535 5.7.8 {login.password.decode()} or {b64encode(login.password).decode()} is wrong"
    return (
        AuthResult(success=True)
        if login.password == PASSWORD.encode()
        else AuthResult(success=False, handled=False, message=said)
    )


def deliver(relay, envelope=LETTER, password=None, patience=30, **settings):
    url = relay.url.replace("//", f"//shop:{quote(password, safe='')}@") if password else relay.url
    with closing(client.Relay(MailSettings(url=url, **settings), patience)) as connection:
        return connection.deliver(envelope)


def test_lines_that_start_with_a_dot_arrive_whole():
    with Relay() as relay:
        assert deliver(relay).result == Result.SENT
    assert [(mail.data, mail.options) for mail in relay.received] == [(LETTER.data, [])]


@pytest.mark.parametrize(("offered", "result"), [(True, Result.SENT), (False, Result.REFUSED)])
def test_a_local_part_beyond_ascii_needs_smtputf8(offered, result):
    with Relay(enable_SMTPUTF8=offered) as relay:
        assert deliver(relay, Envelope(LETTER.sender, "jürgen@example.com", LETTER.data)).result == result
    assert [(mail.recipient, "SMTPUTF8" in mail.options) for mail in relay.received] == [
        ("jürgen@example.com", True)
    ] * offered


def test_the_login_goes_over_verified_starttls(authority, ca_file):
    with Relay(tls_context=certificate(authority), authenticator=check_login, auth_required=True) as relay:
        assert deliver(relay, password=PASSWORD, ca_file=ca_file).result == Result.SENT
    assert relay.received[0].tls


def test_smtps(authority, ca_file):
    with Relay(ssl_context=certificate(authority)) as relay:
        assert deliver(relay).result == Result.BLOCKED
        assert deliver(relay, ca_file=ca_file).result == Result.SENT


@pytest.mark.parametrize(("name", "trusted"), [("127.0.0.1", False), ("other.example", True)])
def test_a_certificate_that_does_not_verify_gets_no_password(authority, ca_file, name, trusted):
    logins = []
    with Relay(tls_context=certificate(authority, name), authenticator=lambda *login: logins.append(login)) as relay:
        outcome = deliver(relay, password=PASSWORD, ca_file=ca_file if trusted else None)
    assert (outcome.result, logins, relay.received) == (Result.BLOCKED, [], [])
    assert "certificate" in outcome.reason


def test_loopback_without_a_login_needs_no_trusted_certificate(authority):
    with Relay(tls_context=certificate(authority)) as relay:
        assert deliver(relay).result == Result.SENT


@pytest.mark.parametrize("offers_tls", [False, True])
def test_a_remote_relay_gets_nothing_without_verified_starttls(monkeypatch, authority, offers_tls):
    monkeypatch.setattr(client, "is_loopback", lambda host: False)
    with Relay(tls_context=certificate(authority) if offers_tls else None) as relay:
        assert deliver(relay).result == Result.BLOCKED
    assert relay.received == []


@pytest.mark.parametrize("password", ["not-the-one", "gehéim"])
def test_a_refused_login_does_not_show_the_password(authority, ca_file, password):
    with Relay(tls_context=certificate(authority), authenticator=check_login) as relay:
        outcome = deliver(relay, password=password, ca_file=ca_file)
    assert outcome.result == Result.BLOCKED
    assert password not in outcome.reason
    assert b64encode(password.encode()).decode() not in outcome.reason


def test_silence_after_the_message_is_unknown():
    with Relay(delay=5) as relay:
        assert deliver(relay, patience=0.5).result == Result.UNKNOWN
    assert len(relay.received) == 1


@pytest.mark.parametrize(
    ("name", "greeting"),
    [("mx.shop.example", "mx.shop.example"), ("worker", "[127.0.0.1]"), ("a.local", "[127.0.0.1]")],
)
def test_ehlo_gives_a_full_name_or_an_address_literal(monkeypatch, name, greeting):
    monkeypatch.setattr(client.socket, "gethostname", lambda: name)
    heard = []
    with Relay(lambda command, _, session: heard.append(session.host_name)) as relay:
        deliver(relay)
    assert heard[-1] == greeting


@pytest.mark.parametrize(
    ("password", "headers", "streams"),
    [("shop", {}, ["broadcast"]), ("an SMTP token", {}, None), ("shop", {"x-pm-message-stream": "own"}, None)],
)
def test_postmark_is_told_the_stream_unless_the_login_or_a_setting_does(monkeypatch, password, headers, streams):
    monkeypatch.setattr(client, "provider_at", lambda _: provider_at("smtp-broadcasts.postmarkapp.com"))
    with Relay(authenticator=lambda *_: AuthResult(success=True), auth_require_tls=False) as relay:
        deliver(relay, replace(LETTER, key="key"), password, headers=headers)
    message = relay.received[0].message
    assert (message.get_all("X-PM-Message-Stream"), message["X-PM-Metadata-carl-mail"]) == (streams, "key")
