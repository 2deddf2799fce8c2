"""Renders the release from the ledger, and lets a person take control of it."""

import json
from contextlib import suppress
from typing import Any

from clickloop.errors import BadInput
from clickloop.experiments import override
from clickloop.store import experiments, files, hops
from clickloop.store.experiments import Release
from clickloop.store.ledger import actor
from clickloop.store.loop import Loop
from clickloop_client.release import FORMAT


def pins(loop: Loop, output_id: str | None) -> override.Pins:
    return override.read(hops.get(loop, output_id).path) if output_id else {}


def publish(loop: Loop) -> None:
    """Make the release file and the webhook agree with the ledger. Safe to repeat."""
    if _write(loop) and loop.settings.release.webhook_url:
        _deliver(loop, loop.settings.release.webhook_url.get_secret_value())


def rollback(loop: Loop, to: str | None = None) -> None:
    """End the running experiment and pause pushes. With `to`, also restore that release's champion."""
    with loop.lock("release"), loop.ledger.transaction():
        champion = restored = experiments.champion(loop)
        if to:
            if not (earlier := experiments.release(loop, to)):
                raise BadInput(f"There is no release {to}. `clickloop status` lists them.")
            restored = earlier.champion
        reason = f"Rolled back by {actor()}."
        if running := experiments.running(loop):
            experiments.update(loop, running, verdict="inconclusive", reason=reason)
        if running or restored != champion:
            experiments.issue(loop, restored, reason)
        pause(loop, reason)
    publish(loop)


def pause(loop: Loop, reason: str | None = None) -> None:
    """Stop new pushes. A running experiment goes on."""
    with loop.lock("release"), loop.ledger.transaction():
        if not loop.ledger.get("paused"):
            loop.ledger.set("paused", reason or f"Paused by {actor()}.")
            loop.ledger.record("pause", reason or "")


def resume(loop: Loop) -> None:
    """Allow pushes again, even of labels that have not won: a person says that the cause is fixed."""
    with loop.lock("release"), loop.ledger.transaction():
        loop.ledger.set("paused", False)
        loop.ledger.set("retest_through", len(experiments.history(loop)) - bool(experiments.running(loop)))
        loop.ledger.record("resume", "")


def _write(loop: Loop) -> bytes | None:
    with loop.lock("release"):
        if not (release := experiments.release(loop)):
            return None
        document = json.dumps(_render(loop, release), separators=(",", ":")).encode()
        with suppress(FileNotFoundError):
            if loop.release_path.read_bytes() == document:
                return document
        with files.replacing(loop.release_path) as draft:
            draft.write_bytes(document)
        return document


def _render(loop: Loop, release: Release) -> dict[str, Any]:
    test = None
    if release.experiment:
        experiment = experiments.get(loop, release.experiment)
        test = {
            "id": experiment.id,
            "salt": experiment.salt,
            "starts": f"{experiment.started_on}T00:00:00Z",
            "ends": f"{release.ends_on}T00:00:00Z",
            "pins": pins(loop, experiment.treatment),
        }
    champion = {"pins": pins(loop, release.champion)}
    return {
        "format": FORMAT,
        "loop": loop.settings.name,
        "id": release.id,
        "champion": champion,
        "experiment": test,
    }


def _deliver(loop: Loop, url: str) -> None:
    from clickloop.experiments import webhook

    chosen = loop.settings.release
    with loop.lock("webhook"):
        # Rendered again under this lock, so that an older release is never sent after a newer one.
        document = _write(loop) or b""
        key = files.digest(document.decode())
        if loop.ledger.get("delivered") != files.digest(url, key):
            token = chosen.webhook_token.get_secret_value() if chosen.webhook_token else None
            webhook.post(url, token, document, key, chosen.webhook_timeout_seconds)
            loop.ledger.set("delivered", files.digest(url, key))
