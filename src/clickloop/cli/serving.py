"""The command that runs the sidecar."""

import gc
import logging
import socket
from typing import Annotated

import typer

from clickloop.errors import Refused, Unavailable

log = logging.getLogger(__name__)
REFRESH_SECONDS = 2


def serve(
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs CLICKLOOP_SIDECAR__TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8765,
    release: Annotated[
        str | None, typer.Option(metavar="PATH_OR_URL", help="By default, the one that this home publishes.")
    ] = None,
) -> None:
    """The sidecar: rank and collect signals over HTTP."""
    import uvicorn

    from clickloop import settings
    from clickloop.web.sidecar import app, guard, relay
    from clickloop_client import Client

    home = settings.default_home()
    chosen = settings.load(home)
    if not chosen.sidecar.token and not guard.is_loopback(host):
        raise Refused(f"Anyone who reaches {host} could log signals. Set CLICKLOOP_SIDECAR__TOKEN first.")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(
            family, kind, protocol, socket.create_server(address[:2], family=family).detach()
        )
    except OSError as error:
        raise Unavailable(f"The sidecar cannot start on {host}:{port}: {error}.") from None
    log.info("Serving at http://%s:%s, with its OpenAPI page at /docs", host, listener.getsockname()[1])
    client = Client(
        release or relay.release_path(home, chosen, REFRESH_SECONDS), refresh_seconds=REFRESH_SECONDS
    )
    served = app.create(client, home, chosen.sidecar)
    served.router.on_shutdown.append(relay.hand_over(home, chosen))
    gc.freeze()  # Scanning every imported object again would show in the slowest searches.
    uvicorn.Server(uvicorn.Config(served, log_level="warning", timeout_keep_alive=75)).run([listener])


COMMANDS = (serve,)
