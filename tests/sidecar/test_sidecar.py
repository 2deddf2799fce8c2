"""`clickloop serve`, as a real process."""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

import logs
from clickloop_client import Client


@contextmanager
def sidecar(**settings):
    environment = os.environ | {
        f"CLICKLOOP_SIDECAR__{name.upper()}": str(value) for name, value in settings.items()
    }
    command = [sys.executable, "-m", "clickloop", "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.url = re.search(r"http://[\d.:]+", process.stderr.readline())[0]
            yield process
        finally:
            process.kill()


def records(rows):
    return [dict(zip(logs.COLUMNS, row, strict=True)) for row in rows]


def test_an_application_needs_only_the_sidecar_to_reach_a_win(site):
    site.turn(3)
    local = Client(site.release)
    with sidecar() as running, requests.Session() as http:
        url = running.url
        for n in range(40):
            search = {"query": "Query 1", "user_id": n, "now": logs.at(3)}
            page = http.post(f"{url}/rank", json=search | {"candidates": logs.DOCS}).json()
            assigned = http.post(f"{url}/assign", json=search).json()
            assert page["results"][0] == {"treatment": "c", "champion": "a"}[assigned["arm"]] or any(
                signal["type"] == "explore" for signal in page["signals"]
            )
        assert Client(f"{url}/release.json").release == local.release
        tag = http.get(f"{url}/release.json").headers["ETag"]
        assert http.get(f"{url}/release.json", headers={"If-None-Match": tag}).status_code == 304
        assert http.get(f"{url}/home.json").status_code == 404

        for on in (3, 4, 5):
            http.post(f"{url}/signals", json=records(logs.traffic(on, site.release))).raise_for_status()
        site.today = 6
        assert site.run()["experiments"][0]["verdict"] == "win"
        assert not list(site.release.parent.glob("collected/*.jsonl"))
        ask = {"query": "query 1", "candidates": logs.DOCS}
        assert any(
            http.post(f"{url}/rank", json=ask).json()["results"][0] == "c" or time.sleep(0.1)
            for _ in range(100)
        )
        metrics = http.get(f"{url}/metrics").text
        assert 'clickloop_request_seconds_count{route="/assign",status="200"} 40.0' in metrics
        assert f'id="{Client(site.release).release.id}"' in metrics
        assert not re.search(r"(src|href)=.https?:", http.get(f"{url}/docs").text)
        assert {"/rank", "/assign", "/signals", "/ubi"} < http.get(f"{url}/openapi.json").json()[
            "paths"
        ].keys()


def test_batches_in_any_spelling_are_stored_and_bad_records_are_named(cli):
    search = records(logs.search("s1", results='["a,1", "b"]', clicks=["a,1"]))
    search[1]["target"] = json.loads(search[1]["target"])
    search[2] = {
        "queryId": "s1",
        "Timestamp": logs.at(0, 9),
        "type": "click",
        "target": "a,1",
        "action_name": "x",
    }
    query = {"query_id": "s2", "timestamp": logs.at(), "user_query": "tv", "query_response_hit_ids": ["a"]}
    event = {
        "query_id": "s2",
        "timestamp": logs.at(0, 9),
        "action_name": "click",
        **dict.fromkeys(("user_id", "type", "target"), "their own"),
        "event_attributes": {"object": {"object_id": "a"}},
    }
    with sidecar() as running:
        answer = requests.post(f"{running.url}/signals", json=[*search, {"type": "click"}, 7]).json()
        assert answer == {
            "accepted": 3,
            "rejected": [
                {"index": 3, "cause": "it has no query_id"},
                {"index": 4, "cause": "it is not an object"},
            ],
        }
        bulk = "".join(f'{{"index": {{}}}}\n{json.dumps(record)}\n' for record in (query, event))
        answer = requests.post(f"{running.url}/ubi", bulk.encode() + b'{"caf\xe9').json()
        assert answer == {"accepted": 2, "rejected": [{"index": 4, "cause": "it is not valid JSON"}]}
        for path, body, status in [
            ("signals", "[{", 400),
            ("signals", '{"query_id": "s1", "type": "click", "doc_id": "b"}', 422),
            ("signals", "[" * 99_999, 400),
            ("ubi", json.dumps(search[0]), 422),
        ]:
            assert requests.post(f"{running.url}/{path}", body).status_code == status
        wrong = requests.post(f"{running.url}/rank", json={"query": "tv", "candidates": "a", "userId": 1})
        assert wrong.status_code == 422 and "candidates" in wrong.text and "userId" in wrong.text
    account = cli("signals", "--json").json
    assert (account["read"], account["used"]) == (6, 6)


def test_a_token_guards_every_route_but_health_and_limits_refuse_quickly(cli):
    assert "SIDECAR__TOKEN" in cli("serve", "--host", "0.0.0.0", code=1).err
    with sidecar(token="s3cret", max_body_mb=0.01, max_requests_per_second=20) as running:
        url, key = running.url, {"Authorization": "Bearer s3cret"}
        paths = requests.get(f"{url}/openapi.json", auth=("", "s3cret")).json()["paths"]
        routes = [(method, path) for path in paths for method in paths[path]] + [
            ("get", "/docs"),
            ("get", "/openapi.json"),
        ]
        for (method, path), headers in itertools.product(routes, [{}, {"Authorization": "Bearer s3cre"}]):
            assert requests.request(method, url + path, headers=headers).status_code == (
                200 if path == "/health" else 401
            )
        for body in (b" " * 20_000, iter([b" " * 2000] * 10)):
            assert requests.post(f"{url}/signals", body, headers=key).status_code == 413
        with requests.Session() as http:
            assert any(http.get(f"{url}/release.json", headers=key).status_code == 429 for _ in range(2000))
            assert http.get(f"{url}/health").ok


def test_no_acknowledged_signal_is_lost_when_it_is_killed_under_load_and_pulled_meanwhile(cli, home):
    numbers, acknowledged = itertools.count(), []

    def send(url):
        with requests.Session() as http:
            while True:
                ids = [f"s{next(numbers)}" for _ in range(20)]
                batch = records(row for id in ids for row in logs.search(id))
                http.post(f"{url}/signals", json=batch).raise_for_status()
                acknowledged.extend(ids)

    for turn in range(3):
        with ThreadPoolExecutor(4) as pool, sidecar() as running:
            for header in ({"Origin": "http://shop.example"}, {"Host": "shop.example"}):
                assert requests.post(f"{running.url}/signals", json=[], headers=header).status_code == 403
            senders, goal = [pool.submit(send, running.url) for _ in range(4)], len(acknowledged) + 1000
            while len(acknowledged) < goal and not senders[0].done():
                time.sleep(0.01)
            if turn == 1:
                cli("signals")
        assert all(isinstance(sender.exception(), requests.RequestException) for sender in senders)
        if turn == 0:
            with (home / "collected/signals.open").open("ab") as spool:
                spool.write(b'\n{"query_id":"cut short","ty')
    cli("signals")
    cli("searches", "--out", "searches.csv")
    assert len(acknowledged) >= 3000
    assert set(acknowledged) <= {row["query_id"] for row in logs.read("searches.csv") if row["results"]}
