"""The plugin's routes. Airflow says who is asking and what they may do; nothing here imports it."""

import base64
import hashlib
import hmac
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from clickloop.errors import BadInput, Blocked, ClickloopError, Refused, Undelivered
from clickloop.steps.status import status
from clickloop.store import experiments, releases
from clickloop.store.ledger import acting_as
from clickloop.store.loop import Loop
from clickloop.web.actions import ACTIONS
from clickloop.web.pages import templates
from clickloop.web.views import VIEWS, parse_day

LARGEST_FORM = 10_000
_script = hashlib.sha256(templates.get_template("page/frame.js").render().encode()).digest()
# Airflow's session is open to scripts, and queries come from the public: a slip in escaping must run nothing.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    f"script-src 'sha256-{base64.b64encode(_script).decode()}'; frame-ancestors 'self'; base-uri 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Visitor:
    """Someone who has signed in. Each right is asked for a loop, by its name."""

    name: str
    may_read: Callable[[str], bool]
    may_edit: Callable[[str], bool]


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_FORM:
            raise HTTPException(413, "That form is too long.")
    return dict(parse_qsl(body.decode(errors="replace").replace("%00", "").replace("\0", "")))


def create(
    homes: Mapping[str, Path],
    signed_in: Callable[..., Visitor],
    secret: str,
    connections: Callable[[str], Any] | None = None,
) -> FastAPI:
    """`signed_in` is a dependency that refuses anyone else. `secret` signs the forms."""
    # Loaded now, so that the first visitor does not wait for them.
    for module in ("duckdb", "scipy.special"):
        import_module(module)
    for template in templates.list_templates():
        templates.get_template(template)
    Who = Annotated[Visitor, Depends(signed_in)]

    def remember(request: Request, who: Who) -> None:
        request.state.visitor = who

    app = FastAPI(openapi_url=None, dependencies=[Depends(remember)])

    @contextmanager
    def opened(name: str, who: Visitor, *, edit: bool = False) -> Iterator[Loop]:
        if name not in homes or not who.may_read(name):
            raise HTTPException(403, "There is no such loop, or you may not read its gate DAG.")
        if edit and not who.may_edit(name):
            raise HTTPException(403, f"This needs the right to edit the DAG {name}_gate.")
        with Loop.open(homes[name], create=False, connections=connections) as loop:
            yield loop

    def token(who: Visitor, name: str, action: str) -> str:
        return hmac.new(
            secret.encode(), json.dumps(["clickloop", who.name, name, action]).encode(), "sha256"
        ).hexdigest()

    def page(request: Request, template: str, code: int = 200, **context: Any) -> Response:
        who, name = getattr(request.state, "visitor", None), request.path_params.get("name")
        loops = [loop for loop in homes if who and who.may_read(loop)]
        root = request.scope["root_path"]
        frame = {
            "root": root,
            "airflow": root.rpartition("/")[0],
            "loops": loops,
            "views": VIEWS,
            "view": None,
        }
        frame |= {
            "name": name if name in loops else None,
            "may_edit": who and name in loops and who.may_edit(name),
        }
        html = templates.get_template(f"page/{template}.html").render(frame | {"done": None} | context)
        return HTMLResponse(html, code, HEADERS)

    @app.exception_handler(HTTPException)
    @app.exception_handler(ClickloopError)
    def refuse(request: Request, error: HTTPException | ClickloopError) -> Response:
        if isinstance(error, HTTPException):
            code, message = error.status_code, error.detail
        else:
            code, message = {BadInput: 400, Refused: 409}.get(type(error), 503), str(error)
        if request.url.path.endswith("/status"):
            return JSONResponse({"detail": message}, code if isinstance(error, HTTPException) else 503)
        return page(request, "refusal", code, message=message, signed_out=code == 401)

    @app.get("/")
    def first_loop(request: Request, who: Who) -> Response:
        if not (name := next(filter(who.may_read, homes), None)):
            raise HTTPException(403, "This page needs the right to read a loop's gate DAG.")
        return RedirectResponse(f"{request.scope['root_path']}/{name}/overview")

    @app.get("/{name}/status")
    def read_status(name: str, who: Who) -> dict[str, Any]:
        with opened(name, who) as loop:
            return status(loop).to_json()

    @app.get("/{name}/{view}")
    def show(request: Request, name: str, view: str, who: Who) -> Response:
        with opened(name, who) as loop:
            context = _named(VIEWS, view)(loop, request.query_params)
        done = ACTIONS.get(request.query_params.get("done", ""))
        return page(request, view, view=view, done=done, **context)

    @app.get("/{name}/confirm/{action}")
    def confirm(request: Request, name: str, action: str, who: Who) -> Response:
        with opened(name, who, edit=True) as loop:
            chosen, running, issued = (
                _named(ACTIONS, action),
                experiments.running(loop),
                releases.history(loop),
            )
        day = parse_day(request.query_params.get("day", "")) if chosen.view == "signals" else None
        context = {"action": chosen, "key": action, "day": day, "running": running, "who": who.name}
        return page(
            request, "confirm", token=token(who, name, action), champions=_champions(issued), **context
        )

    @app.post("/{name}/confirm/{action}")
    def act(
        request: Request, name: str, action: str, who: Who, form: Annotated[dict[str, str], Depends(_form)]
    ) -> Response:
        with opened(name, who, edit=True) as loop, acting_as(who.name):
            signed = hmac.compare_digest(form.get("token", "").encode(), token(who, name, action).encode())
            if not signed or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
                raise HTTPException(403, "That request did not come from this page's form. Nothing was done.")
            try:
                (chosen := _named(ACTIONS, action)).run(loop, form)
            except (Blocked, Undelivered) as error:
                raise Undelivered(f"It is recorded, but may not have reached users. {error}") from None
        query = urlencode({"done": action} | ({"day": form["day"]} if "day" in form else {}))
        return RedirectResponse(f"{request.scope['root_path']}/{name}/{chosen.view}?{query}", 303)

    return app


def _named(known: Mapping[str, Any], name: str) -> Any:
    if name not in known:
        raise HTTPException(404, "There is no such page.")
    return known[name]


def _champions(issued: list[releases.Release]) -> list[releases.Release]:
    """The last release of each earlier champion, newest first."""
    last = {json.dumps(one.champion, sort_keys=True): one for one in issued}
    return sorted(
        (one for one in last.values() if one.champion != issued[-1].champion), key=lambda one: -one.number
    )
