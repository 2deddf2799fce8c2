"""Renders a release, and the files beside it, from the ledger."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Rendered:
    """`files` are named for their content. Each comes with the function that writes it."""

    document: bytes
    files: dict[str, Callable[[Path], object]]


def rules(loop: Loop) -> override.Rules:
    return override.Rules.of(loop.settings.override.never_queries, loop.settings.override.never_docs)


def rules_of(release: Release) -> override.Rules:
    return override.Rules.of(release.terms["never_queries"], release.terms["never_docs"])


def pins(loop: Loop, ranking: Ranking, editors: override.Rules | None = None) -> override.Pins:
    """Editors' rules outrank the loop, and so apply to pins that have already won."""
    chosen = override.read(hops.get(loop, ranking[OVERRIDE]).path) if OVERRIDE in ranking else {}
    return (editors or rules(loop)).allow(chosen)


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


def render(loop: Loop, release: Release) -> Rendered:
    terms, editors, beside = release.terms, rules_of(release), dict[str, Callable[[Path], object]]()
    features: set[str] = set()

    def file(output: Output, write: Callable[[Path], object]) -> str:
        name = (
            f"{loop.settings.name}.{output.id}.{files.digest(output.fingerprint, output.summary)[:12]}.json"
        )
        beside[name] = write
        return name

    def ranking(outputs: Ranking) -> dict[str, Any]:
        arm, model = served(loop, outputs, release), None
        if arm.model:
            source, model = arm.model.path / "served.json", {"id": arm.model.id, "file": None}
            if loop.settings.training.serving != "engine":
                model["file"] = file(arm.model, lambda path: shutil.copyfile(source, path))
                features.update(arm.model.summary["features"])
        return {"pins": arm.pins, "boosts": arm.boosts, "model": model}

    champion, test, affinities = ranking({} if terms["off"] else release.champion), None, None
    if release.experiment:
        experiment = experiments.get(loop, release.experiment)
        test = {
            "id": experiment.id,
            "salt": experiment.salt,
            "starts": f"{experiment.started_on}T00:00:00Z",
            "ends": f"{terms['ends_on']}T00:00:00Z",
            "share": terms["share"],
            "expose_all": experiment.challenger == AA,
            "against_engine": experiment.challenger == LABELS,
            **ranking(experiment.treatment),
        }
    if AFFINITY in features and (built := hops.history(loop, Hop.AFFINITIES)):
        newest = max(built, key=lambda output: (not output.problems, output.key, int(output.id[1:])))
        affinities = None if newest.problems else file(newest, lambda path: _write_affinities(newest, path))
    exploring = (pools := loop.ledger.get("exploration")) and hops.get(loop, pools).path / "exploration.json"
    document = {
        "format": FORMAT,
        "loop": loop.settings.name,
        "id": release.id,
        "champion": champion,
        "experiment": test,
        "exploration": json.loads(exploring.read_text()) if exploring else None,
        "holdback": terms["holdback"] | ({} if any(champion.values()) else {"share": 0}),
        "fixed": sorted(editors.docs),
        "untouched": sorted(editors.queries),
        "anonymous_ids": terms["anonymous_ids"],
        "engine": engine.describe(loop),
        "affinities": affinities,
    }
    return Rendered(json.dumps(document, separators=(",", ":")).encode(), beside)


def _write_affinities(output: Output, path: Path) -> None:
    """The fallback for new users is under the empty key."""
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(output.path / "affinities.parquet")
    users = rows.group_by("user_id").aggregate([("doc_id", "list"), ("score", "list")]).to_pylist()
    liked = {
        user_key(row["user_id"]) if row["user_id"] else "": dict(
            zip(row["doc_id_list"], row["score_list"], strict=True)
        )
        for row in users
    }
    path.write_text(json.dumps(liked, separators=(",", ":"), sort_keys=True))
