"""Each incident reaches each channel once, and no channel can stop the loop."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import logs
from clickloop.steps import alerts, control, ingest, signals
from clickloop.store import releases
from clickloop.store.loop import Loop


@pytest.fixture
def hook(monkeypatch):
    """`answers` are the next statuses to give, and None is to hang."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not (answer := server.answers.pop(0) if server.answers else 200):
                return time.sleep(1)
            server.taken += [body] * (answer == 200)
            self.send_response(answer)
            return self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.taken = [], []
        monkeypatch.setenv("CLICKLOOP_ALERTS__WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/s3cret")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def news(hook):
    taken, hook.taken = hook.taken, []
    return [alert["id"].removeprefix("clickloop:") for alert in taken]


def test_a_run_tells_of_a_blocked_day_a_verdict_and_a_silence_once_each(hook, site, cli):
    site.turn(3)
    assert news(hook) == []
    site.serve(1, tamper=lambda rows: [row for row in rows if row[3] != "results"])
    site.run()
    [alert] = hook.taken
    assert "100% of searches have no results list" in alert["text"]
    assert f"clickloop accept {logs.day(3)}" in alert["text"]
    assert news(hook) == [f"blocked_day:{logs.day(3)}"]
    site.turn(3)
    site.run()
    assert hook.taken[0]["title"] == "clickloop: Experiment e1 (override) won"
    assert news(hook) == ["verdict:e1"]
    for _ in range(2):
        site.today += 1
        site.run()
    assert news(hook) == [f"silence:{logs.day(6)}"]
    with Loop.open() as loop:
        alerts.send(loop, logs.day(0))
        alerts.send(loop, logs.day(site.today))
    assert news(hook) == []


def test_a_channel_that_fails_is_told_later_and_the_others_are_not_told_twice(hook, loop, monkeypatch):
    def broken(alert):
        raise RuntimeError("https://chat.example/s3cret")

    monkeypatch.setattr(alerts, "TIMEOUT_SECONDS", 0.2)
    heard, hook.answers = [], [None, 500, 302]
    loop.ledger.set("undelivered", {"release": "r2", "cause": "The engine said <html>."})
    loop.ledger.set("push_failed", "The suite blocked o1.")
    for cause in ("did not answer", "HTTP 500", "HTTP 302"):
        failures = " ".join(alerts.send(loop, logs.day(0), {"chat": broken, "mail": heard.append}).failures)
        assert cause in failures and "RuntimeError" in failures and "s3cret" not in failures
    assert alerts.send(loop, logs.day(0), {"chat": heard.append, "mail": heard.append}).failures == []
    assert news(hook) == ["undelivered:r2", "push_failed:"]
    assert [alert["kind"] for alert in heard] == ["undelivered", "push_failed"] * 2
    assert "<" not in heard[0]["text"]
    assert not loop.ledger.get("alerts_failed")

    for cause in (False, "The suite blocked o2.", "The suite blocked o3."):
        loop.ledger.set("push_failed", cause)
        alerts.send(loop, logs.day(0))
    assert [alert["happened"] for alert in hook.taken] == ["The suite blocked o2."]


def test_a_pin_whose_document_is_gone_is_told_once_as_plain_text(hook, story, tmp_path):
    def serve(day, results, searches):
        on = (story.ago(-day) - logs.START).days
        rows = [
            row for n in range(searches) for row in logs.search(f"{day}-{n}", story.query, results, on=on)
        ]
        ingest.ingest(loop, [logs.write(rows, tmp_path / f"{day}.csv")])
        signals.decide(loop, story.ago(-day), "A quiet day.", accepted=True)
        alerts.send(loop, story.ago(-day - 1))

    with Loop.open(story.copy_to(tmp_path / "home")) as loop:
        alerts.send(loop, story.ago(0))
        assert news(hook) == [f"blocked_day:{story.blocked}", "verdict:e1"]
        serve(0, "a,b,d", 19)
        assert news(hook) == []
        serve(1, "a,b,d", 1)
        serve(2, "a,b,d", 30)
        [alert] = hook.taken
        assert "document of 1 pin." in alert["happened"]
        assert "img src=x onerror=" in alert["happened"]
        assert not re.search("[<>&{}*`]", alert["happened"])
        serve(3, f"a,{story.doc}", 1)
        assert (news(hook), loop.ledger.get("absent_pins")["pins"]) == ([f"absent_pins:{story.ago(-2)}"], [])

        with loop.ledger.transaction():
            control.stop(loop, "The holdback shows harm.", releases.Standing({}, []), by="the holdback")
        for _ in range(2):
            alerts.send(loop, story.ago(-4))
        assert [alert["kind"] for alert in hook.taken] == ["harm", "verdict"]
