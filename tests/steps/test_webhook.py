import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import logs
from clickloop import webhook


@pytest.fixture
def server(cli, home, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.posts.append((self.headers["Idempotency-Key"], self.headers["Authorization"], body))
            answer = server.answers.pop(0) if server.answers else 200
            if answer == "hang":
                time.sleep(0.6)
                return
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.answers = [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(
            "CLICKLOOP_RELEASE__WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/secret-path"
        )
        monkeypatch.setenv("CLICKLOOP_RELEASE__WEBHOOK_TOKEN", "secret-token")
        monkeypatch.setenv("CLICKLOOP_RELEASE__WEBHOOK_TIMEOUT_SECONDS", "0.3")
        monkeypatch.setenv("CLICKLOOP_EXPLORATION__SHARE", "0")  # It would be sent too.
        monkeypatch.setattr(webhook, "PAUSES", [0] * len(webhook.PAUSES))
        cli("ingest", logs.write([row for on in range(3) for row in logs.traffic(on, home / "release.json")]))
        yield server
        server.shutdown()


def test_each_release_is_retried_under_one_key_and_sent_until_taken(server, cli, home):
    server.answers = [503, "hang"]
    cli("run", "--today", logs.day(3))
    cli("run", "--today", logs.day(3))
    assert len(server.posts) == 3
    assert {post[1:] for post in server.posts} == {
        ("Bearer secret-token", (home / "release.json").read_bytes())
    }
    cli("rollback")
    assert json.loads(server.posts[-1][2])["experiment"] is None
    assert len({key for key, *_ in server.posts}) == 2


@pytest.mark.parametrize(("answers", "tries"), [([500] * 9, 4), (["hang"] * 9, 4), ([403], 1), ([302], 1)])
def test_retries_are_bounded_and_the_next_run_tries_again(server, cli, answers, tries):
    server.answers = list(answers)
    outcome = cli("run", "--today", logs.day(3), code=1)
    assert len(server.posts) == tries
    assert "webhook" in outcome.err
    assert "secret" not in outcome.err + outcome.out
    server.answers = []
    cli("run", "--today", logs.day(3))
    assert len(server.posts) == tries + 1
    assert len({key for key, *_ in server.posts}) == 1
