"""A shop's search page on OpenSearch, with clickloop's sidecar beside it. Standard library only.

The browser sends clicks and dwell times here, and this server passes them on: the sidecar stays private.
"""

import argparse
import json
import os
import queue
import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.error import HTTPError
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from urllib.request import Request, urlopen

HERE = Path(__file__).parent
PAGE = Template((HERE / "page.html").read_text())
SIZE = 5
outbox = queue.Queue(100_000)


def call(url, body=None, timeout=5, token=None):
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    with urlopen(Request(url, body and json.dumps(body).encode(), headers), timeout=timeout) as response:
        return json.load(response)


def sidecar(route, body, timeout):
    return call(f"{options.sidecar}/{route}", body, timeout, os.environ.get("CLICKLOOP_SIDECAR__TOKEN"))


def log(query_id, user, kind, target, value=None):
    about = {"query_id": query_id, "timestamp": datetime.now(UTC).isoformat(), "user_id": user}
    send(about | {"type": kind, "target": target, "value": value})


def send(signal):
    with suppress(queue.Full):
        outbox.put_nowait(signal)


def deliver():
    """In the background, until the sidecar has them. It counts a batch that is sent twice once."""
    batch = []
    while True:
        batch = batch or [outbox.get() for _ in range(min(outbox.qsize(), 1000) or 1)]
        try:
            sidecar("signals", batch, timeout=5)
            batch = []
        except OSError as error:
            if getattr(error, "code", None) in (400, 413, 422):  # Sending it again would not help.
                batch = []
            time.sleep(0.5)


def search(text, user, offset, query_id):
    """Later pages keep the first page's query id, and log only their results."""
    try:
        assigned = sidecar("assign", {"query": text, "user_id": user}, options.wait)
    except OSError:  # Search goes on without it, in the engine's own order.
        assigned = {"query_id": uuid.uuid4().hex, "parameters": {}, "signals": []}
    query = {"bool": {"must": {"match": {"name": text}}, "filter": {"term": {"in_stock": True}}}}
    body, url = {"query": query, "from": offset, "size": SIZE}, f"{options.index}/_search"
    try:
        hits = call(url, body | assigned["parameters"])["hits"]["hits"]
    except HTTPError:  # For one, someone has deleted the model. Keep this search out of the experiment.
        hits, assigned["signals"] = call(url, body)["hits"]["hits"], []
    if not query_id:
        query_id = assigned["query_id"]
        for signal in assigned["signals"]:
            send(signal)
        if not assigned["signals"]:
            log(query_id, user, "query", text)
    log(query_id, user, "results", json.dumps([hit["_id"] for hit in hits]), offset)
    return query_id, hits


def results_page(asked, user):
    text, offset = asked.get("q", ""), min(max(int(asked.get("from", 0)), 0), 1000)
    query_id, hits = search(text, user, offset, asked.get("search")) if text.strip() else ("", [])
    items = "".join(
        f'<li><a data-doc="{escape(hit["_id"])}" href="/product?'
        f'{escape(urlencode({"id": hit["_id"], "search": query_id}))}">{escape(hit["_source"]["name"])}</a>'
        for hit in hits
    )
    more = escape(urlencode({"q": text, "from": offset + SIZE, "search": query_id}))
    body = f'<ol start="{offset + 1}">{items}</ol>' + f'<a href="/?{more}">More</a>' * (len(hits) == SIZE)
    return PAGE.substitute(text=escape(text), search=escape(query_id), product="", body=body)


def product_page(asked, user):
    doc, query_id = asked.get("id", ""), asked.get("search", "")
    product = call(f"{options.index}/_doc/{quote(doc, safe='')}")["_source"]
    body = f"<h1>{escape(product['name'])}</h1><button id=cart>Add to cart</button>"
    return PAGE.substitute(text="", search=escape(query_id), product=escape(doc), body=body)


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        url, user = urlsplit(self.path), self.user() or uuid.uuid4().hex
        try:
            page = {"/": results_page, "/product": product_page}[url.path](dict(parse_qsl(url.query)), user)
        except (KeyError, ValueError, HTTPError):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Set-Cookie", f"user={user}; Max-Age=31536000; Path=/; HttpOnly; SameSite=Lax")
        # Not `no-store`: going back must show the same list under the same query id.
        self.send_header("Cache-Control", "private, no-cache")
        self.end_headers()
        return self.wfile.write(page.encode())

    def do_POST(self):
        """The browser says what happened. Who and when come from here."""
        sent = dict(parse_qsl(self.rfile.read(min(int(self.headers["Content-Length"] or 0), 4096)).decode()))
        if sent.get("type") in ("click", "dwell", "add_to_cart") and sent.get("search") and self.user():
            log(sent["search"], self.user(), sent["type"], sent.get("doc"), sent.get("seconds"))
        self.send_response(204)
        self.end_headers()

    def user(self):
        cookie = SimpleCookie(self.headers["Cookie"]).get("user")
        return cookie.value if cookie and cookie.value.isascii() and cookie.value.isalnum() else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", default="http://127.0.0.1:9200/shop", help="the URL of the product index")
    parser.add_argument("--sidecar", default="http://127.0.0.1:8765")
    parser.add_argument("--wait", type=float, default=0.2, help="seconds that a search waits for the sidecar")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--load", action="store_true", help="first put products.json into the index")
    options = parser.parse_args()
    for product in json.loads((HERE / "products.json").read_text()) if options.load else []:
        call(f"{options.index}/_doc/{product['id']}?refresh=true", product, timeout=60)
    threading.Thread(target=deliver, daemon=True).start()
    with ThreadingHTTPServer(("127.0.0.1", options.port), Shop) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
