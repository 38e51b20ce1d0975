"""A small IMAP server on loopback, with one folder. It refuses every command that could change a mail."""

import json
import re
from base64 import b64decode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import parse_qsl

PASSWORD = "p@ss word"
TOKEN = "access-token"


class Imap(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Session)
        self.mails, self.validity, self.fetched = {}, 1, []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"imap{'s' * bool(tls)}://carl:p%40ss%20word@127.0.0.1:{self.server_address[1]}"

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Session(StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.wfile.write(b"* OK ready\r\n")
            for line in self.rfile:
                tag, command = line.decode().strip().split(" ", 1)
                answer = self._answer(command)
                end = f"{tag} NO not {command}\r\n" if answer is None else f"{tag} OK done\r\n"
                self.wfile.write((answer or b"") + end.encode())

    def _answer(self, command):
        mails = self.server.mails
        if command == "AUTHENTICATE XOAUTH2":
            self.wfile.write(b"+ \r\n")
            return b"" if b64decode(self.rfile.readline()) == f"user=carl\1auth=Bearer {TOKEN}\1\1".encode() else None
        if found := re.fullmatch(r"UID SEARCH UID (\d+):\*", command):
            uids = [uid for uid in mails if uid >= min(int(found[1]), max(mails))]
            return f"* SEARCH {' '.join(map(str, uids))}".strip().encode() + b"\r\n"
        if found := re.fullmatch(r"UID FETCH (\d+) \(BODY\.PEEK\[\]<0\.\d+>\)", command):
            self.server.fetched.append(uid := int(found[1]))
            return b"* 1 FETCH (UID %d BODY[]<0> {%d}\r\n%s)\r\n" % (uid, len(mails[uid]), mails[uid])
        return {
            "CAPABILITY": b"* CAPABILITY IMAP4rev1\r\n",
            f'LOGIN carl "{PASSWORD}"': b"",
            'EXAMINE "INBOX"': b"* %d EXISTS\r\n* OK [UIDVALIDITY %d] ok\r\n" % (len(mails), self.server.validity),
            "LOGOUT": b"* BYE\r\n",
        }.get(command)


@contextmanager
def token_service():
    """Gives the URL of an OAuth token endpoint, as Microsoft documents it, for the client `app` with PASSWORD."""
    with HTTPServer(("127.0.0.1", 0), _Tokens) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/tenant/oauth2/v2.0/token"
        server.shutdown()


class _Tokens(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        wanted = {"grant_type": "client_credentials", "scope": "https://outlook.office365.com/.default"}
        known = form == wanted | {"client_id": "app", "client_secret": PASSWORD}
        self.send_response_only(200 if known else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": TOKEN} if known else {"error": "invalid_client"}).encode())
