"""Stands before every route but health: who may ask, how often, and with how much."""

import base64
import hmac
import ipaddress
import time
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clickloop.settings.gate import SidecarSettings


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


class Guard:
    def __init__(self, app: ASGIApp, settings: SidecarSettings) -> None:
        self._app, self._rate = app, settings.max_requests_per_second
        self._token = settings.token.get_secret_value().encode() if settings.token else None
        self._most_bytes = int(settings.max_body_mb * 2**20)
        self._too_large = HTTPException(
            413, f"The body is over {settings.max_body_mb:g} MB. Send smaller batches."
        )
        self._allowance, self._counted_at = float(self._rate), time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > self._most_bytes:
                raise HTTPException(self._too_large.status_code, self._too_large.detail)
            return message

        if (
            scope["type"] == "http"
            and scope["path"] != "/health"
            and (no := self._refusal(Headers(scope=scope)))
        ):
            await JSONResponse({"detail": no.detail}, no.status_code, no.headers)(scope, receive, send)
        else:
            await self._app(scope, counted, send)

    def _refusal(self, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "localhost")
        if self._token and not hmac.compare_digest(_credential(headers), self._token):
            scheme = "Basic" if "text/html" in headers.get("accept", "") else "Bearer"
            challenge = {"WWW-Authenticate": f'{scheme} realm="clickloop"'}
            return HTTPException(401, "Send the token as `Authorization: Bearer TOKEN`.", challenge)
        # A web page can reach loopback through its visitor's browser, even under a name of its own.
        if headers.get("origin", host).split("://")[-1] != host or not (self._token or _names_loopback(host)):
            return HTTPException(
                403, "Call from your servers, not from a page. Without a token, use localhost."
            )
        if int(headers.get("content-length", 0)) > self._most_bytes:
            return self._too_large
        now = time.monotonic()
        self._allowance = min(self._rate, self._allowance + (now - self._counted_at) * self._rate)
        self._counted_at = now
        if self._allowance < 1:
            return HTTPException(429, f"That is over {self._rate:,} requests a second.", {"Retry-After": "1"})
        self._allowance -= 1
        return None


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host}").hostname)
    return False


def _credential(headers: Headers) -> bytes:
    """A bearer token, or the password that a browser asked for to open the OpenAPI page."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""
