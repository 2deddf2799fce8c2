"""Stage, try, swap, read back, and later delete: the one way that arms reach an engine."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from clickloop.engines import checks
from clickloop.engines.arms import Arm, Engine, Json, as_applications_ask
from clickloop.engines.trees import Model
from clickloop.errors import Blocked

# An application that has not refreshed its release may still name an old version.
KEPT_SECONDS = 86_400


def push(
    engine: Engine,
    arms: Mapping[str, Arm],
    state: Json,
    save: Callable[[], None],
    queries: Callable[[], Sequence[str]],
) -> dict[str, str]:
    """Update and `save` the `state`. A model that fails is left out, and the answer says why."""
    due = sorted(set().union(*map(engine.versions, arms.values())))
    # Noted before they are stored, so that what a failed push leaves behind is deleted too.
    state["used"] |= dict.fromkeys([*state["serving"], *due], time.time())
    save()

    models = dict.fromkeys(arm.model for arm in arms.values() if arm.model)
    faults = {model: why for model in models if (why := _fault(engine, model, state["checked"], queries))}
    arms = {name: replace(arm, model=None) if arm.model in faults else arm for name, arm in arms.items()}
    checked = [model.version for model in models if model not in faults]

    held, lacking = engine.stage(arms)
    if lacking or held != state["held"] or state["unread"]:
        _read_back(engine, arms, partial(engine.trial, held))
        state["unread"] = True
        save()
        engine.swap(state["held"], held)
        _read_back(engine, arms, partial(as_applications_ask, engine.description | held))
    state |= {"held": held, "serving": due, "checked": checked, "unread": False}
    save()

    for version, used in list(state["used"].items()):
        if time.time() - used > KEPT_SECONDS:
            with suppress(Blocked):  # It may never have been stored.
                engine.delete(version)
            del state["used"][version]
            save()
    return {
        model.id: f"The engine cannot serve {model.id}, and uses its own order. {why}"
        for model, why in faults.items()
    }


def _fault(
    engine: Engine, model: Model, checked: Sequence[str], queries: Callable[[], Sequence[str]]
) -> str | None:
    """Upload and check a model, unless it has been checked and still runs."""
    if model.version in checked:
        with suppress(Blocked):
            engine.logged(None, (), model)
            return None
    try:
        engine.upload(model)
        checks.check_scores(engine, model, queries())
    except Blocked as error:
        return str(error)
    return None


def _read_back(engine: Engine, arms: Mapping[str, Arm], asking: Callable[[str, str], Json]) -> None:
    for name, arm in arms.items():
        checks.read_back(engine, arm, partial(asking, name), challenger=arm != arms["champion"])
