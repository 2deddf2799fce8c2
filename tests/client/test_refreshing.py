"""The client keeps up with its release, and no state of the release can fail or stall a search."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickloop_client import Client

DOCS = list("abcd")


def release(pins, **more):
    body = {"format": 1, "id": "r1", "champion": {"pins": {"tv": list(pins)}}, "experiment": None}
    return body | {"holdback": {"salt": "", "share": 0}, "fixed": [], "anonymous_ids": [], **more}


def publish(path, body):
    path.with_suffix(".new").write_text(json.dumps(body))
    path.with_suffix(".new").replace(path)
    return path


def page(client):
    return "".join(client.rank("tv", DOCS, user_id="u").results)


def soon(condition):
    return any(condition() or time.sleep(0.01) for _ in range(1000))


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked = self.headers["If-None-Match"] or self.headers["If-Modified-Since"]
            status = 304 if asked in served.version.values() else served.status
            served.answers.append(status)
            self.send_response(status)
            for header in served.version.items():
                self.send_header(*header)
            self.end_headers()
            for byte in json.dumps(served.body).encode() if status == 200 else b"":
                self.wfile.write(bytes([byte]))
                served.hurry.wait(0.1)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        vars(served).update(body=release("c"), version={}, status=200, answers=[], hurry=threading.Event())
        served.url = f"http://127.0.0.1:{served.server_port}/release.json"
        served.hurry.set()
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.hurry.set()
        served.shutdown()


@pytest.mark.parametrize(
    ("header", "old", "new"),
    [
        ("ETag", '"1"', '"2"'),
        ("Last-Modified", "Sun, 01 Mar 2020 00:00:00 GMT", "Mon, 02 Mar 2020 00:00:00 GMT"),
    ],
)
def test_an_unchanged_release_is_not_sent_again_and_an_error_keeps_it(server, header, old, new):
    server.version = {header: old}
    client = Client(server.url, refresh_seconds=None)
    client.refresh()
    server.version, server.body, server.status = {header: new}, release("d"), 500
    client.refresh()
    assert page(client) == "cabd"
    server.status = 200
    client.refresh()
    assert (page(client), server.answers) == ("dabc", [200, 304, 500, 200])


def test_a_server_that_drips_holds_up_neither_the_start_nor_a_search(server):
    server.hurry.clear()
    client = Client(server.url, timeout=0.5, refresh_seconds=None)
    assert page(client) == "abcd"
    server.hurry.set()
    assert soon(lambda: page(client) == "cabd")


def test_threads_see_whole_releases_while_they_are_swapped(tmp_path):
    path = publish(tmp_path / "release.json", release("cd"))
    client, seen = Client(path, refresh_seconds=0.001), set()
    with ThreadPoolExecutor(4) as pool:
        for pins in ["db", "cd"] * 5:
            publish(path, release(pins))
            assert soon(
                lambda pins=pins: seen.update(pool.map(page, [client] * 40)) or page(client).startswith(pins)
            )
    assert seen == {"cdab", "dbac"}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_keeps_refreshing_and_makes_its_own_ids(tmp_path):
    path, ids = publish(tmp_path / "release.json", release("c")), tmp_path / "id"
    client = Client(path, refresh_seconds=0.01)
    if not (child := os.fork()):
        try:
            ids.write_text(client.rank("tv", DOCS).query_id)
            publish(path, release("d"))
            os._exit(0 if soon(lambda: page(client) == "dabc") else 1)
        finally:
            os._exit(2)
    own = client.rank("tv", DOCS).query_id
    assert os.waitpid(child, 0)[1] == 0
    assert ids.read_text() != own


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "a", "tv", "../x"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["tv", "a", "file", "id"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(body):
    for name, value in body.items():
        yield body, name
        yield from places(value) if isinstance(value, dict) else ()


@given(data=st.data())
def test_no_damage_to_a_release_fails_a_search_or_adds_a_result(tmp_path, data):
    ranking = {"pins": {"tv": ["d"]}, "boosts": {"tv": {"b": 2}}, "model": None}
    times = {"starts": "2020-01-01T00:00:00Z", "ends": "2999-01-01T00:00:00Z"}
    exploring = {"salt": "", "ends": "2999-01-01", "share": 1, "shuffled": 0.5, "slot": 2, "top": 2}
    body = release(
        "c",
        experiment={"id": "e1", "salt": "", "share": 1, "expose_all": False, **times, **ranking},
        exploration=exploring | {"pools": {"tv": {"docs": ["x", "b"], "width": 1}}},
        engine=None,
    )
    for _ in range(2):
        owner, name = data.draw(st.sampled_from(list(places(body))))
        owner[name] = data.draw(JUNK)
    client = Client(publish(tmp_path / "release.json", body), refresh_seconds=None)
    for user in "uvwxyz":
        shown = client.rank("tv", DOCS, user_id=user, size=3).results
        assert len(set(shown)) == 3 and set(shown) < set(DOCS)
        assert client.assign("tv", user).arm in ("champion", "treatment", "engine")


def test_a_model_that_cannot_load_is_counted_and_pins_still_apply(tmp_path):
    champion = {"pins": {"tv": ["c"]}, "model": {"id": "m1", "file": "shop.m1.0123456789ab.json"}}
    client = Client(publish(tmp_path / "release.json", release("", champion=champion)))
    assert page(client) == "cabd"
    assert client.fallbacks == {"model_not_loaded": 1}
