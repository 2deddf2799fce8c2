"""The sidecar's routes. They read the release and write the spool, and need no ledger or Airflow."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from clickloop.errors import BadInput
from clickloop.settings.gate import SidecarSettings
from clickloop.store import spool
from clickloop.web.sidecar import messages
from clickloop.web.sidecar.guard import Guard
from clickloop.web.sidecar.messages import Assign, Rank, Receipt, Record
from clickloop.web.sidecar.metrics import Metrics
from clickloop_client import Assignment, Client, Page

_CLICK = {
    "query_id": "…",
    "timestamp": "2026-03-25T12:00:00Z",
    "user_id": "u1",
    "type": "click",
    "target": "d7",
}
_UBI_QUERY = {"query_id": "…", "client_id": "u1", "user_query": "iPad case", "query_response_hit_ids": ["d7"]}


def create(client: Client, home: Path, settings: SidecarSettings) -> FastAPI:
    limits = (
        f"A body may be {settings.max_body_mb:g} MB, "
        f"at {settings.max_requests_per_second:,} requests a second."
    )
    app = FastAPIOffline(title="clickloop sidecar", version="1", description=limits, redoc_url=None)
    metrics = Metrics(client)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(metrics.timing)

    @app.exception_handler(RequestValidationError)
    async def name_the_faults(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5])
        return _json({"detail": " ".join(faults)}, 422)

    @app.post("/rank", response_model=Page)
    async def rank(search: Rank) -> Response:
        """Order the engine's candidates for this user. Show `results`, and send `signals` to /signals."""
        return _json(vars(client.rank(**vars(search))))

    @app.post("/assign", response_model=Assignment)
    async def assign(search: Assign) -> Response:
        """Before searching, get the `parameters` with which the engine applies this user's arm.

        Send `signals` to /signals, with a `results` signal of your own.
        """
        return _json(vars(client.assign(**vars(search))))

    def store(body: bytes, kind: spool.Kind, check: Callable[[Record], Record | None]) -> Response:
        try:
            lines, receipt = messages.read_batch(body, check)
            if lines:
                spool.append(home, kind, lines)
        except BadInput as error:
            raise HTTPException(400, str(error)) from None
        except OSError as error:
            raise HTTPException(
                503, f"The batch could not be stored: {error.strerror}. Send it again."
            ) from None
        metrics.records.labels(kind, "accepted").inc(receipt.accepted)
        metrics.records.labels(kind, "rejected").inc(len(receipt.rejected))
        return _json(asdict(receipt), 422 if receipt.rejected and not receipt.accepted else 200)

    @app.post("/signals", response_model=Receipt, openapi_extra=_batch_of(_CLICK))
    async def signals(request: Request) -> Response:
        """Store signals, as a JSON array or JSON Lines. A batch that is sent twice counts once."""
        return await run_in_threadpool(store, await request.body(), "signals", messages.signal)

    @app.post("/ubi", response_model=Receipt, openapi_extra=_batch_of(_UBI_QUERY))
    async def ubi(request: Request) -> Response:
        """Store UBI queries and events, as a JSON array, JSON Lines or bulk NDJSON."""
        return await run_in_threadpool(store, await request.body(), "ubi", messages.ubi)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no token. The sidecar is healthy with no release: it passes results through."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/release.json")
    def release(request: Request) -> Response:
        """The last good release, for clients on other machines."""
        if not (document := client.source.current().document):
            raise HTTPException(404, "No release has been published yet.")
        tag = {"ETag": f'"{hashlib.sha256(document).hexdigest()[:32]}"', "Cache-Control": "no-cache"}
        if tag["ETag"] in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=tag)
        return Response(document, headers=tag, media_type="application/json")

    @app.get("/{name}.json")
    def release_file(name: str) -> Response:
        """A model, or the affinities, that the release names."""
        try:
            if f"{name}.json" in client.release.files:
                return Response(client.source.fetch(f"{name}.json")[0], media_type="application/json")
        except OSError:
            raise HTTPException(503, "The file cannot be read just now.") from None
        raise HTTPException(404, "The release names no such file.")

    return app


def _json(body: object, status: int = 200) -> Response:
    """Straight to text, since FastAPI's own encoder would take longer than the ranking."""
    return Response(json.dumps(body), status, media_type="application/json")


def _batch_of(example: Record) -> dict[str, Any]:
    body = {"schema": {"type": "array", "items": {"type": "object"}}, "example": [example]}
    return {"requestBody": {"required": True, "content": {"application/json": body}}}
