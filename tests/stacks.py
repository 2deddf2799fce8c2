"""A small catalog in a real engine, searched as an application would, and a proxy that injects faults."""

import json
import shutil
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests


def call(method, url, **body):
    response = requests.request(method, url, timeout=60, **body)
    assert response.ok, response.text[:2000]
    return response.json()


class Stack:
    """Documents have an `id`, a `title`, and whatever else Solr's dynamic fields take."""

    def __init__(self, url, docs, **options):
        self.url, self.index = url, f"products{uuid.uuid4().hex[:8]}"
        self.create(docs, **options)

    def settings(self, name, url=None, more=""):
        engine = f'kind = "{self.kind}"\nurl = "{url or self.url}"\nindex = "{self.index}"\n'
        return f'name = "{name}"\n{more}\n[engine]\n{engine}'


class Solr(Stack):
    kind = "solr"

    def create(self, docs, config="_default"):
        # A copy, since cores that share a config set also share its parameter sets and models.
        home = Path(call("GET", f"{self.url}/admin/info/system")["solr_home"])
        copy = shutil.copytree(home / "configsets" / config, home / "configsets" / self.index)
        for path in [copy, *copy.rglob("*")]:
            shutil.chown(path, home.stat().st_uid)
        create = {"action": "CREATE", "name": self.index, "configSet": self.index}
        call("GET", f"{self.url}/admin/cores", params=create)
        self.core = f"{self.url}/{self.index}"
        docs = [
            {"title_t" if name == "title" else name: value for name, value in doc.items()} for doc in docs
        ]
        call("POST", f"{self.core}/update?commit=true", json=docs)

    def search(self, text, parameters, start=0, size=10, **own):
        request = {"defType": "dismax", "qf": "title_t", "q": text, "start": start, "rows": size, "fl": "id"}
        found = call("POST", f"{self.core}/select", data=request | own | parameters)
        return [doc["id"] for doc in found["response"]["docs"]]

    def lose_state(self, name):
        sets = call("GET", f"{self.core}/config/params")["response"]["params"]
        call("POST", f"{self.core}/config/params", json={"delete": [one for one in sets if name in one]})


class OpenSearch(Stack):
    kind = "opensearch"

    def create(self, docs):
        lines = "".join(f"{json.dumps({'index': {'_id': doc['id']}})}\n{json.dumps(doc)}\n" for doc in docs)
        headers = {"Content-Type": "application/x-ndjson"}
        stored = call("POST", f"{self.url}/{self.index}/_bulk?refresh=true", data=lines, headers=headers)
        assert not stored["errors"]

    def search(self, text, parameters, start=0, size=10, **own):
        body = {"query": {"match": {"title": text}}, "from": start, "size": size, "_source": False}
        found = call("POST", f"{self.url}/{self.index}/_search", json=body | own | parameters)
        assert not found["_shards"]["failed"]
        return [hit["_id"] for hit in found["hits"]["hits"]]

    def lose_state(self, name):
        call("DELETE", f"{self.url}/clickloop-{name}-ranking")


@contextmanager
def proxy(upstream, tls=None):
    """Passes requests on, and lists them in `seen`.

    `fault(request)` may give a status, "gone", "hang", "unheard" (done, but not answered), or JSON.
    """
    origin = upstream.removesuffix("/solr")

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.seen.append(self)
            fault = server.fault(self)
            if fault == "hang":
                server.closing.wait(5)
            if fault in ("gone", "hang"):
                return
            status, content = (fault, b"{}") if isinstance(fault, int) else (200, json.dumps(fault).encode())
            if fault in (None, "unheard"):
                headers = {"Content-Type": self.headers.get("Content-Type")}
                answer = requests.request(
                    self.command, origin + self.path, data=self.body, headers=headers, timeout=60
                )
                status, content = answer.status_code, answer.content
            if fault != "unheard":
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()
                    self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = handle_request

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.fault, server.closing = [], lambda request: None, threading.Event()
        server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
