"""Made-up replies in the wording of common mail servers, model-labelled."""

from itertools import count

import pytest

from carl.feedback.diagnosis import diagnose
from carl.feedback.notices import Verdict
from carl.feedback.reports import read_report
from tests.support.feedback import bounce

DEAD = """
550 User not exist
550 5.1.1 <a@x.example>: Recipient address rejected: User unknown in virtual mailbox table
450 4.1.1 <a@x.example>: Recipient address rejected: User unknown in local recipient table
550 5.1.1 <a@x.example>: Recipient address rejected: x.example
550 5.7.1 No such user!
550 5.7.1 <a@x.example>: Recipient not found
550 5.4.1 Recipient address rejected: Access denied. AS(201806281)
550 5.4.1 [a@x.example]: Recipient address rejected: Access denied
550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup
550 5.5.0 Requested action not taken: mailbox unavailable (S2017062302).
550 Requested action not taken: mailbox unavailable
550-5.1.1 The email account that you tried to reach does 550-5.1.1 not exist. Please try double-checking
550 5.2.1 The email account that you tried to reach is inactive.
554 delivery error: dd This user doesn't have a x.example account (a@x.example) [0] - mta1.x.example
554 30 Sorry, your message to a@x.example cannot be delivered. This mailbox is disabled (554.30).
552 1 Requested mail action aborted, mailbox not found
550 #5.1.0 Address rejected.
5.1.0 - Unknown address error 550-'Invalid recipient <a@x.example>'
550 sorry, no mailbox here by that name (#5.7.17)
553 sorry, this recipient is not in my validrcptto list (#5.7.1)
550 Message was not accepted -- invalid mailbox. Local mailbox a@x.example is unavailable: user not found
550 5.1.1 <a@x.example> is not a valid mailbox
550 Invalid Recipient - https://help.example/docs/1369#550
550 No such recipient here
550 a@x.example... No such user
550 Unknown local part anna in <a@x.example>
550 User [a@x.example] does not exist
550 Unrouteable address
550 5.1.6 recipient no longer on server
551 User has moved; please try <b@x.example>
550 5.1.1 Adresse d au moins un destinataire invalide. Invalid recipient. OFR_416 [416]
550 Benutzer unbekannt
550 Usuario desconocido
550 Пользователь не найден
550 Mailbox does not exist!
550 <a@x.example> Account not available
550 RCPT TO:<a@x.example> User unknown
550 Recipient does not exist on this system
550 No Such Domain
550 5.1.2 Host unknown (Name server: x.example: host not found)
Host or domain name not found. Name service error for name=x.example type=A: Host found but no data record
no MX record found for x.example
556 5.1.10 Domain x.example does not accept mail (nullMX)
521 x.example does not accept mail
550 5.4.310 DNS domain x.example does not exist [Message=InfoDomainNonexistent]
554 5.4.4 SMTPSEND.DNS.NonExistentDomain; nonexistent domain
all relevant MX records point to non-existent hosts
DNS lookup failure: host x.example not found
Domain does not exist
User Anna Berg (a@x.example) not listed in Domino Directory
The recipient name is not recognized
The e-mail address you entered couldn't be found.
550 The mail server could not deliver mail to a@x.example. The account or domain may not exist. 5.1.1 user unknown
""".strip().splitlines()

LIVE = """
554 5.3.4 Recipient address rejected: this message is too large
550 5.1.1 192.0.2.9 has written to too many recipients within the hour
550 5.1.1 <a@x.example>: Recipient address rejected: rejected by policy
550 5.1.1 Message rejected as spam
550 <a@x.example>: Recipient address rejected: SPF check failed
550 <a@x.example>: Recipient address rejected: Mail appeared to be SPAM or forged
554 5.7.1 <a@x.example>: Recipient address rejected: Access denied
450 4.2.0 <a@x.example>: Recipient address rejected: Greylisted
450 4.1.1 <a@x.example>: Recipient address rejected: unverified address: connection timed out
550 5.1.0 <s@shop.example> sender rejected: domain does not exist
553 5.1.8 <s@shop.example>... Domain of sender address s@shop.example does not exist
550 Sender verify failed: Unrouteable address
550 5.1.1 <s@shop.example>: Sender address rejected: User unknown in virtual mailbox table
550 Client host rejected: cannot find your hostname, host unknown
550 5.7.25 The IP address sending this message does not have a PTR record; host not found
554 Invalid HELO: unknown host
550 Requested action not taken: mailbox unavailable. Reject due to policy restrictions.
550 Mailbox unavailable or access denied
550 5.2.1 The user you are trying to contact is receiving mail at a rate that prevents delivery
521 5.2.1 : This service will not accept delivery of this message.
550 5.2.1 Mailbox temporarily disabled
552 5.2.2 The email account that you tried to reach is over quota and inactive.
550 5.2.3 Message length exceeds administrative limit
550 5.1.1 Mailbox size limit exceeded
550 5.1.351 Remote server returned unknown recipient or mailbox unavailable -> 550 Blocked by filter
5.1.0 - Unknown address error 554-'Transaction failed'
554 5.5.1 Error: no valid recipients
554 5.4.6 mail for x.example loops back to myself
554 5.4.14 Hop count exceeded - possible mail loop
Host or domain name not found. Name service error for name=x.example type=MX: Host not found, try again
550 5.7.133 RESOLVER.RST.SenderNotAuthenticatedForGroup; authentication required
550 5.7.1 Unable to relay for a@x.example
553 sorry, that domain isn't in my list of allowed rcpthosts (#5.7.1)
550 5.7.1 Message refused: the sending account has been disabled
550 5.7.1 Your account is suspended for spam
550 5.7.1 The recipient has blocked you, and the connection is closed
550 5.6.0 Invalid address in the From header
553 5.1.7 Invalid sender address
550 5.1.2 Invalid domain in MAIL FROM
550 5.1.1 Refused due to recipient preferences
550 5.7.1 The SPF record of the domain does not exist
554 Service unavailable
550 Command rejected
""".strip().splitlines()


@pytest.mark.parametrize("reply", DEAD)
def test_a_dead_address_is_caught_in_any_wording(reply):
    assert diagnose(reply) == Verdict.HARD_BOUNCE


@pytest.mark.parametrize("reply", LIVE)
def test_no_stock_phrase_or_code_outweighs_another_cause(reply):
    assert diagnose(reply) != Verdict.HARD_BOUNCE


DAEMON = "From: MAILER-DAEMON@x.example\nTo: news@shop.example\n\n"
SENDMAIL = DAEMON + ">>> RCPT To:<a@x.example>\n<<< {}\n550 5.1.1 <a@x.example>... User unknown"
EXIM = (
    DAEMON + "  a@x.example\n    SMTP error from remote mail server after {}:\n    host mx.x.example [192.0.2.1]: {}\n"
)
QMAIL = DAEMON + "Sorry it didn't work out.\n\n<a@x.example>:\n{}\n\n--- Below this line is a copy.\n\n{}"


@pytest.mark.parametrize(
    ("report", "dead"),
    [
        (SENDMAIL.format("550 Go away"), True),
        (SENDMAIL.format("550 Refused by our content filter"), False),
        (EXIM.format("RCPT TO:<a@x.example>", "550 Unknown\n    user"), True),
        (EXIM.format("pipelined MAIL FROM:<news@shop.example>", "550 Unknown user"), False),
        (QMAIL.format("Sorry, I couldn't find any host named x.example. (#5.1.2)", "Spam is off the menu"), True),
        (QMAIL.format("This address no longer accepts mail.", ""), True),
        (QMAIL.format("I'm not going to try again; it has been in the queue too long.", "No such user"), False),
        (DAEMON + "The group that you wrote to may not exist, or you may not have permission.", False),
        (DAEMON + "Subject: Unknown User mug\nwas not delivered. If the address is invalid, correct it.", False),
        ("From: Mail Administrator <x@x.example>\nContent-Type: text/html\n\n<p>User <b>unknown</b></p>", True),
        ("From: gateway@x.example\nSubject: Undeliverable mail\n\nBecause of:\n550 5.1.1 User unknown", True),
        ("From: a@x.example\nSubject: Delivery failed\n\nThe courier says that my address does not exist.", False),
        ("From: postmaster@x.example\nContent-Type: text/plain; charset=latin-1\n\nEmpfänger unbekannt", True),
        (bounce("k" * 24, "a@x.example", "5.1.1", "550 Refused as spam").decode(), False),
        (bounce("k" * 24, "a@x.example", reply="73").decode().replace("About your mail", "Mailbox is full"), False),
        (bounce("k" * 24, "a@x.example", "5.1.1", "550 Go away").decode(), True),
        (
            "To: s@shop.example\n" + bounce("k" * 24, "a@x.example", reply="550 <s@shop.example> not found").decode(),
            False,
        ),
    ],
    ids=count(),
)
def test_the_refusing_servers_words_outweigh_the_reporters(report, dead):
    (notice,) = read_report(report.encode("latin-1"))
    assert (notice.verdict == Verdict.HARD_BOUNCE) == dead
