"""Renders a release, and the files beside it, from the ledger."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from clickloop.experiments import override
from clickloop.experiments.ranking import Served
from clickloop.steps import engine
from clickloop.store import experiments, files, hops, releases
from clickloop.store.experiments import AA, BOOSTS, LABELS, MODEL, OVERRIDE, Ranking
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop
from clickloop.store.releases import Release
from clickloop_client.features import AFFINITY
from clickloop_client.release import FORMAT, user_key

VERSION = 1


@dataclass(frozen=True)
class Rendering:
    """A release, with all that is slow left to functions. The same `fingerprint` gives the same `document`.

    `files` are named for their content.
    """

    fingerprint: str
    document: Callable[[], bytes]
    files: dict[str, Callable[[], bytes]]


def rules(loop: Loop) -> override.Rules:
    return override.Rules.of(loop.settings.override.never_queries, loop.settings.override.never_docs)


def rules_of(release: Release) -> override.Rules:
    return override.Rules.of(release.terms["never_queries"], release.terms["never_docs"])


def pins(loop: Loop, ranking: Ranking, editors: override.Rules | None = None) -> override.Pins:
    """Editors' rules outrank the loop, and so apply to pins that have already won."""
    if OVERRIDE not in ranking:
        return {}
    return _allowed(hops.get(loop, ranking[OVERRIDE]).path, editors or rules(loop))


@lru_cache(maxsize=2)
def _allowed(folder: Path, editors: override.Rules) -> override.Pins:
    """An output never changes, and one run asks for both arms' pins many times. Do not alter the answer."""
    return editors.allow(override.read(folder))


def served(loop: Loop, ranking: Ranking, under: Release | None = None) -> Served:
    """By a release's terms, or else the settings."""
    editors, boosts, model = rules_of(under) if under else rules(loop), {}, None
    ranking = releases.in_use(ranking, under.terms if under else releases.switches(loop))
    if BOOSTS in ranking:
        factors = json.loads((hops.get(loop, ranking[BOOSTS]).path / "factors.json").read_text())
        boosts = {
            query: {doc: factor for doc, factor in own.items() if doc not in editors.docs}
            for query, own in factors.items()
            if query not in editors.queries
        }
    if MODEL in ranking:
        model = hops.get(loop, ranking[MODEL])
    return Served(pins(loop, ranking, editors), boosts, model)


def arms(loop: Loop, challenger: Ranking | None = None) -> dict[str, Served]:
    """What the engine should hold. With nothing under test, treatment is the champion."""
    running = experiments.running(loop)
    champion = {} if loop.ledger.get("off") else releases.champion(loop)
    rankings = {"champion": champion, "treatment": running.treatment if running else challenger or champion}
    skipped = () if loop.settings.training.serving == "engine" else (MODEL,)
    return {
        arm: served(loop, {kind: output for kind, output in ranking.items() if kind not in skipped})
        for arm, ranking in rankings.items()
    }


def render(loop: Loop, release: Release) -> Rendering:
    """Reads the ledger only."""
    terms, editors, beside = release.terms, rules_of(release), dict[str, Callable[[], bytes]]()
    features: set[str] = set()

    def file(output: Output, content: Callable[[], bytes]) -> str:
        name = (
            f"{loop.settings.name}.{output.id}.{files.digest(output.fingerprint, output.summary)[:12]}.json"
        )
        beside[name] = content
        return name

    def model(ranking: Ranking) -> dict[str, Any] | None:
        if MODEL not in releases.in_use(ranking, terms):
            return None
        output = hops.get(loop, ranking[MODEL])
        if loop.settings.training.serving == "engine":
            return {"id": output.id, "file": None}
        features.update(output.summary["features"])
        return {"id": output.id, "file": file(output, (output.path / "served.json").read_bytes)}

    rankings, test, affinities = {"champion": {} if terms["off"] else release.champion}, None, None
    if release.experiment:
        experiment = experiments.get(loop, release.experiment)
        rankings["experiment"] = experiment.treatment
        test = {
            "id": experiment.id,
            "salt": experiment.salt,
            "starts": f"{experiment.started_on}T00:00:00Z",
            "ends": f"{terms['ends_on']}T00:00:00Z",
            "share": terms["share"],
            "expose_all": experiment.challenger == AA,
            "against_engine": experiment.challenger == LABELS,
        }
    models = {key: model(ranking) for key, ranking in rankings.items()}
    if AFFINITY in features and (built := hops.history(loop, Hop.AFFINITIES)):
        newest = max(built, key=lambda output: (not output.problems, output.key, int(output.id[1:])))
        affinities = None if newest.problems else file(newest, partial(_affinities, newest))
    outline = {
        "format": FORMAT,
        "loop": loop.settings.name,
        "id": release.id,
        "champion": {},
        "experiment": test,
        "exploration": loop.ledger.get("exploration") or None,
        "holdback": terms["holdback"],
        "fixed": sorted(editors.docs),
        "untouched": sorted(editors.queries),
        "anonymous_ids": terms["anonymous_ids"],
        "engine": engine.describe(loop),
        "affinities": affinities,
    }

    def document() -> bytes:
        whole = dict(outline)
        for key, ranking in rankings.items():
            arm = served(loop, ranking, release)
            whole[key] = whole[key] | {"pins": arm.pins, "boosts": arm.boosts, "model": models[key]}
        if pools := whole["exploration"]:
            whole["exploration"] = json.loads((hops.get(loop, pools).path / "exploration.json").read_text())
        if not any(whole["champion"].values()):
            whole["holdback"] = whole["holdback"] | {"share": 0}
        return json.dumps(whole, separators=(",", ":")).encode()

    return Rendering(files.digest(VERSION, outline, rankings, models, terms), document, beside)


def _affinities(output: Output) -> bytes:
    """The fallback for new users is under the empty key."""
    from pyarrow.parquet import ParquetFile

    with (output.path / "affinities.parquet").open("rb") as file:
        rows = ParquetFile(file).read()
    users = rows.group_by("user_id").aggregate([("doc_id", "list"), ("score", "list")]).to_pylist()
    liked = {
        user_key(row["user_id"]) if row["user_id"] else "": dict(
            zip(row["doc_id_list"], row["score_list"], strict=True)
        )
        for row in users
    }
    return json.dumps(liked, separators=(",", ":"), sort_keys=True).encode()
