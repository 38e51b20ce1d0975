"""How mail servers word the causes of a failure. The patterns see lower-case text with @ for each address or host."""

import re


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _code(pattern: str) -> str:
    return rf"(?<![\d.])(?:{pattern})(?!\.?\d)"  # Not a piece of an IP address.


_NOT = r"(?: not|n't|nt)"
_WHO = r"(?:user|recipient|rcpt|mail ?box|account|address|addressee|alias|person|local[ -]part)"
_WHERE = r"(?:domain|host)"
_AT = r"(?: name| id)?[ :@()\[\].]*"  # An address may stand here.
_NAMED = r"(?:[ :]+\S{1,64}){0,2}?[ :]*"  # Or any name.

# Said of any failure, by Postfix, IronPort, Microsoft 365, or of a DATA that follows a refused RCPT.
STOCK = any_of(
    r"recipient address rejected:(?! access denied)",
    r"5\.1\.0 - unknown address error",
    r"unknown address error",
    r"5\.1\.351 remote server returned unknown recipient or mailbox unavailable -",
    r"(?:554|503)[^a-z]{1,12}(?:error: )?no valid recipients?",
)

SENDER = any_of(
    _code(r"[45]\.1\.[78]|[45]\.7\.2[3-7]"),
    r"\bsender(?:'s)? (?:(?:e-?mail )?address|domain|host|ip|verif|identity|signature|call(?:out|back))",
    r"\bsender[ @]+(?:is |was )?(?:rejected|denied|refused|unknown|invalid|blocked|not |throttled|rate)",
    r"(?:invalid|unknown|bad|unverified|unauthenticated|unauthori[sz]ed|unroutable|blocked|of(?: the)?) sender",
    r"\b(?:from|return|envelope|reverse)[ -](?:address|domain|path|sender|header)|\bin mail from",
    r"(?:reply to|after(?: pipelined)?) (?:mail from|[eh][eh]lo|initial connection)|refused to talk to me",
    r"\bclient (?:host|ip)|\b(?:helo|ehlo)\b.{0,30}(?:reject|invalid|requir|name|not)|(?:invalid|bad|bogus) [eh]+lo",
    r"\b(?:your|sending|source|connecting) (?:mail ?)?(?:ip|host|hostname|server|mta|network|account)\b",
    r"reverse (?:dns|hostname|lookup)|\brdns\b|\bptr\b|\b(?:dnsbl|rbl|spamhaus|spamcop)\b|blocked using",
    r"\b(?:spf|dkim|dmarc)\b",
    r"\bip\b.{0,40}(?:listed|list\b|blocked|banned|reputation)",
    r"relay(?:ing)?(?: access)? (?:is )?(?:denied|prohibited|not (?:permitted|allowed))|(?:not|unable to|n't) relay",
    r"not (?:permitted|allowed) to relay|allowed rcpthosts",
)

FULL = any_of(
    r"(?<!\w)(?:mail ?box|inbox|mail ?folder|maildir|disk|account)[ @]*(?:is |has been )?(?:currently |now )?full",
    r"over ?(?:the |their |its )?(?:\w+ )?quota|(?:mailbox|disk|storage|user|recipient)(?:'s)? (?:\w+ )?quota",
    r"exceeded (?:storage|the local limit)|out of storage|mailbox (?:size limit|exceeds|has exceeded)",
    r"(?:not enough|insufficient) (?:disk|storage|mailbox) space|mailboxfull|" + _code(r"[45]\.2\.2"),
    r"(?<!sending )(?<!daily )(?<!message )(?<!relay )(?<!hourly )(?<!monthly )(?<!submission )\bquota exceeded",
    r"postfach.{0,20}voll|bo[iî]te.{0,30}pleine|buz[oó]n.{0,20}lleno|casella.{0,20}piena|переполнен|容量",
)

# Causes that hold whatever else the reply says of the address.
OTHER_CAUSE = any_of(
    r"too (?:large|big|long a|many|much|fast|quickly|frequent)|size (?:limit|exceed)|exceeds? .{0,30}(?:size|limit)",
    r"\brate[ -]?limit|at a rate|(?:frequency|connections?) limit|throttl|limit exceeded",
    r"\bloop(?:s|ing|ed)?\b|hop count|gr[ae]y.?list",
    r"temporarily (?:disabled|unavailable|suspended|limited|blocked|locked|inactive|deactivated|rejected|deferred)",
    r"not found, try again|servfail",
)

DEAD_EVEN_IF_TEMPORARY = any_of(
    r"\bnxdomain\b|non-?existent ?domain|null mx|nullmx",
    r"user unknown in (?:\w+ ){1,2}table",  # Postfix, which can be set to say this with a 450 until the mail expires.
    r"5\.4\.1 .{0,10}recipient address(?:es)? rejected ?: access denied",  # Microsoft 365's unknown user.
    r"lookup of @ had no relevant answers",  # Gmail has found neither an MX nor an address record.
    r"has no (?:valid )?(?:mx|mail exchanger)",
    r"\bno mx (?:records? )?(?:was |were )?(?:found|for)|no (?:mx|mail exchanger) (?:or|and|nor) (?:a|ip)\b",
)

TEMPORARY_POLICY_CODE = any_of(_code(r"4\.7\.\d{1,3}"))
TEMPORARY = any_of(_code(r"4\.[1-6]\.\d{1,3}"), r"(?<![\w.:\[-])4[25]\d[ -]")

DEAD = any_of(
    rf"\b(?:unknown|no such|non-?existent|unrecogni[sz]ed|inactive) (?:or \w+ )?(?:local |virtual |mail )?{_WHO}",
    rf"\b(?:unknown|no such|invalid|illegal|unroute?able) (?:mail |recipient |destination )?{_WHERE}",
    r"\b(?:invalid|illegal|bad) (?:final delivery |local |destination )?(?:user|recipient|rcpt|mailbox|alias)(?!s)",
    rf"\b(?:{_WHO}|{_WHERE}){_NAMED}(?:is |was )?(?:unknown|not (?:found|known|recogni[sz]ed|listed|registered))",
    rf"\b(?:{_WHO}|{_WHERE}|e-?mail)\b(?:(?! may | might ).){{0,50}}(?:(?:does|do|did|is){_NOT}|no longer) exist",
    rf"\b(?:{_WHO}|{_WHERE}){_NAMED}(?:not exist|(?:could|can|was){_NOT}(?: be)? (?:found|located))",
    rf"@ (?:does{_NOT} exist|(?:was |is )?not found|is unknown)|(?:could|can){_NOT} (?:find|locate) (?:\w+ )?{_WHO}",
    rf"\b{_WHO}\b.{{0,40}}\b(?:disabled|deactivated|discontinued|inactive)\b",
    rf"\b{_WHO}{_AT}(?:is |has |has been |was )?(?:expired|suspended|cancell?ed|closed|deleted|moved)",
    rf"\b{_WHO}\b.{{0,30}}no longer (?:on |in use|valid|active|available|accept|here|with|employed|works)",
    rf"\bno {_WHO} (?:here|by th|found|with th|named|exists)|nobody here|not our customer|validrcptto",
    rf"\b(?:not a|no) (?:registered|valid|known|local) (?:\w+ )?{_WHO}|not (?:a )?user of",
    rf"\b{_WHO}{_AT}is (?:not valid|invalid)",
    rf"does{_NOT} have an? (?:\S+ )?account|(?:no such|unknown|non-?existent) e-?mail",
    r"recip(?:ient)?notfound|(?:user|mailbox)[_-]?(?:unknown|not[_-]?found)|nosuchuser",
    r"not (?:listed|found) in (?:the )?(?:domino directory|public name|directory)",
    r"unroute?able address|couldn't find (?:any host|a mail exchanger)|mx records point to non-?existent",
    rf"indicated no smtp service|(?:{_WHERE}|@) *does{_NOT} (?:accept|receive) (?:e-?)?mail(?! from)",
    # German, French, Spanish and Portuguese, Italian, Dutch, Swedish, Polish, Russian, Japanese, Chinese, Korean.
    r"(?:benutzer|empf(?:ä|ae)nger|postfach|adresse).{0,40}(?:unbekannt|existiert nicht|nicht gefunden)",
    r"unbekannter? (?:benutzer|empf|adresse)|nicht im domino.verzeichnis",
    r"(?:utilisateur|destinataire|adresse|compte).{0,40}(?:inconnu|invalide|n'existe pas|introuvable|non répertorié)",
    r"(?:usu[aá]rio|destinat[aá]rio|direcci[oó]n|cuenta|conta).{0,40}(?:descon[oh]+e?cid|inexistente|n[aã]?o existe)",
    r"(?:utente|destinatario|indirizzo|casella).{0,40}(?:sconosciut|inesistente|non esiste)",
    r"onbekende (?:gebruiker|ontvanger)|(?:gebruiker|adres).{0,40}bestaat niet|okänd (?:användare|mottagare)",
    r"nieznany (?:użytkownik|adresat)|(?:konto|adres|użytkownik).{0,40}nie istnieje",
    r"(?:пользовател|адрес|ящик).{0,40}(?:не найден|не существует)|нет такого (?:пользовател|адрес)",
    r"(?:ユーザー?|アドレス|宛先|ディレクトリ).{0,40}(?:見つかりません|存在しません|リストされていません)|宛先不明",
    r"(?:用户|用戶|邮箱|收件人|地址).{0,20}不存在|존재하지 않는",
)

POLICY = any_of(
    _code(r"5\.7\.\d{1,3}"),
    r"\b(?:spam|junk|ube\b|uce\b|unsolicited|virus|phish|malware|abus|content|attachment|filter)",
    r"\b(?:polic(?:y|ies)\b|block(?:ed|list|ing)|(?:black|deny|white|allow) ?list|banned|reputation|security)",
    r"\b(?:start)?tls\b|preference|authenticat|authori[sz]|permission|prohibit|forbidden|restrict",
    r"access denied|not (?:allowed|permitted)|not a member|not accept(?:ing)? (?:delivery|mail from|this|your)",
)

DEAD_CODE = any_of(_code(r"5\.1\.(?:1|2|3|6|10|351)|5\.4\.310"), r"5\.1\.0 address rejected")

# RFC 3463: the mail system, the network, the protocol or the content.
OTHER_CODE = any_of(
    _code(r"5\.(?:2\.[34]|3\.[1-5]|4\.[1-35-7]|5\.[1-35]|6\.\d{1,3})"),
    r"timed? ?out|connection (?:refused|reset|lost|dropped)|try again later",
)

PROBABLY_DEAD = any_of(
    _code(r"5\.2\.1|5\.4\.4"),
    rf"\b{_WHO}{_AT}(?:is )?(?:unavailable|not available|not local|invalid)|invalid (?:e-?mail )?address|bad address",
    r"undeliverable address|(?:unable to|can ?not|could not) (?:verify|validate) (?:the )?(?:recipient|user)",
)
