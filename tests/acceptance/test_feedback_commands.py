import json
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest

from carl.store.tables.feedback import clicks
from tests.support.feedback import bounce, mailed_shop, stored, suppressed
from tests.support.services import CARL, free_port, running
from tests.support.shop import carl, environment


@contextmanager
def serving(workspace):
    port = free_port()
    variables = environment(workspace, CARL_SHOP__NAME="<b>Podium</b>", CARL_SHOP__COLOR="#aa0000")
    with (
        (workspace.home / "log").open("w") as log,
        running([*CARL, "serve", "--port", str(port)], port, env=variables, stdout=log, stderr=log) as process,
    ):
        yield f"http://127.0.0.1:{port}", process


def test_a_customer_unsubscribes_and_undoes_it_in_a_browser(sqlite_workspace, browser):
    workspace, anna, _ = mailed_shop(sqlite_workspace)
    with serving(workspace) as (base, _):
        page = browser.new_page(viewport={"width": 320, "height": 600})
        page.goto(f"{base}/u/{anna.unsubscribe_token}")
        assert page.inner_text("header") == "<b>Podium</b>"
        assert "a•••@example.com" in page.inner_text("main")
        assert page.locator("button").evaluate("it => getComputedStyle(it).backgroundColor") == "rgb(170, 0, 0)"
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert not suppressed(workspace)
        page.get_by_role("button", name="Abmelden").click()
        page.get_by_text("Sie sind abgemeldet").wait_for()
        assert suppressed(workspace) == [(anna.address, "unsubscribed")]
        page.get_by_role("button", name="Rückgängig machen").click()
        page.get_by_text("Willkommen zurück").wait_for()
        assert not suppressed(workspace)
        page.close()
    assert anna.unsubscribe_token not in (workspace.home / "log").read_text()


def test_no_double_tap_reload_or_step_back_resubscribes(sqlite_workspace, browser):
    workspace, *mails = mailed_shop(sqlite_workspace)
    with serving(workspace) as (base, _):
        for mail, width in zip(mails, (320, 390), strict=True):
            page = browser.new_page(viewport={"width": width, "height": 740}, has_touch=True, is_mobile=True)
            posts = []
            page.on("request", lambda request, posts=posts: request.method == "POST" and posts.append(request.url))
            page.goto(f"{base}/u/{mail.unsubscribe_token}).")
            first = page.locator("button").bounding_box()
            spot = first["x"] + first["width"] / 2, first["y"] + first["height"] - 1
            page.touchscreen.tap(*spot)
            page.locator("button.undo").wait_for(state="attached")
            page.touchscreen.tap(*spot)
            page.locator("button.undo").wait_for()
            page.touchscreen.tap(*spot)
            page.reload()
            page.go_back()
            page.go_forward()
            assert [url.partition("?")[2] for url in posts] == ["do=unsubscribe"]
            page.close()
    assert suppressed(workspace) == [(mail.address, "unsubscribed") for mail in mails]


def test_the_server_keeps_its_limits_and_every_answered_click(sqlite_workspace):
    workspace, anna, _ = mailed_shop(sqlite_workspace)
    with serving(workspace) as (base, process), httpx.Client(base_url=base, trust_env=False) as client:
        port = urlsplit(base).port
        assert "Address already in use" in carl(workspace, "serve", "--port", port, check=False).stderr
        with socket.create_connection(("127.0.0.1", port)) as connection, pytest.raises(ConnectionError):
            connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: " + b"x" * 50_000_000)
        assert {client.get(f"/c/{anna.click_token}/0").status_code for _ in range(20)} == {302}
        process.kill()
    assert len(stored(workspace, clicks)) == 20
    assert anna.click_token not in (workspace.home / "log").read_text()


def test_bounces_suppressions_and_forgetting(sqlite_workspace, tmp_path):
    workspace, anna, _ = mailed_shop(sqlite_workspace)
    (report := tmp_path / "back.eml").write_bytes(bounce(anna.key, anna.address))
    assert carl(workspace, "bounces", report, "--format", "csv").stdout.endswith("\nhard_bounce,suppressed,1\n")
    assert "CARL_BOUNCES__URL" in carl(workspace, "bounces", check=False).stderr

    carl(workspace, "suppressions", "add", "=1+1@example.com")
    (exported := tmp_path / "list.csv").write_text(carl(workspace, "suppressions", "export").stdout)
    assert exported.read_text().startswith("email,cause,suppressed_at\n'=1+1@example.com,")
    assert "2 addresses, of which 1 are new" in carl(workspace, "suppressions", "import", exported).stdout

    assert json.loads(carl(workspace, "customer", "export", "anna").stdout)["customers"][0]["name"] == "Anna"
    assert "customers 1" in carl(workspace, "customer", "forget", "anna", "--yes").stdout
    workspace.engine.dispose()
    assert not any(b"anna@example.com" in file.read_bytes() for file in workspace.home.glob("carl.db*"))
