"""Renders the release from the ledger, and delivers it."""

import json
from contextlib import suppress
from typing import Any

from clickloop.experiments import override
from clickloop.store import experiments, files, hops, releases
from clickloop.store.experiments import AA, OVERRIDE, Ranking
from clickloop.store.loop import Loop
from clickloop.store.releases import Release
from clickloop_client.release import FORMAT


def rules(loop: Loop) -> override.Rules:
    return override.Rules.of(loop.settings.override.never_queries, loop.settings.override.never_docs)


def rules_of(release: Release) -> override.Rules:
    return override.Rules.of(release.terms["never_queries"], release.terms["never_docs"])


def pins(loop: Loop, ranking: Ranking, editors: override.Rules | None = None) -> override.Pins:
    """Editors' rules outrank the loop, and so apply to pins that have already won."""
    chosen = override.read(hops.get(loop, ranking[OVERRIDE]).path) if OVERRIDE in ranking else {}
    return (editors or rules(loop)).allow(chosen)


def publish(loop: Loop) -> None:
    """Make the release file and the webhook agree with the ledger. Safe to repeat."""
    with loop.lock("release"), loop.ledger.transaction():
        releases.issue(loop, "The settings changed.")
    if _write(loop) and loop.settings.release.webhook_url:
        _deliver(loop, loop.settings.release.webhook_url.get_secret_value())


def _write(loop: Loop) -> bytes | None:
    with loop.lock("release"):
        if not (release := releases.newest(loop)):
            return None
        document = json.dumps(_render(loop, release), separators=(",", ":")).encode()
        with suppress(FileNotFoundError):
            if loop.release_path.read_bytes() == document:
                return document
        with files.replacing(loop.release_path) as draft:
            draft.write_bytes(document)
        return document


def _render(loop: Loop, release: Release) -> dict[str, Any]:
    terms, test = release.terms, None
    editors = rules_of(release)
    champion = pins(loop, {} if terms["off"] else release.champion, editors)
    if release.experiment:
        experiment = experiments.get(loop, release.experiment)
        test = {
            "id": experiment.id,
            "salt": experiment.salt,
            "starts": f"{experiment.started_on}T00:00:00Z",
            "ends": f"{terms['ends_on']}T00:00:00Z",
            "share": terms["share"],
            "expose_all": experiment.challenger == AA,
            "pins": pins(loop, experiment.treatment, editors),
        }
    return {
        "format": FORMAT,
        "loop": loop.settings.name,
        "id": release.id,
        "champion": {"pins": champion},
        "experiment": test,
        "holdback": terms["holdback"] | ({} if champion else {"share": 0}),
        "fixed": sorted(editors.docs),
        "anonymous_ids": terms["anonymous_ids"],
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
