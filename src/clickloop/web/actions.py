"""What a person can do from the page. Each is the step that the command of that name runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from clickloop.steps import control, signals
from clickloop.store.loop import Loop
from clickloop.web.views import parse_day

Form = Mapping[str, str]


@dataclass(frozen=True)
class Action:
    label: str
    effect: str
    done: str
    run: Callable[[Loop, Form], None]
    view: str = "overview"


def _rollback(loop: Loop, form: Form) -> None:
    control.rollback(loop, form.get("to") or None, seen=form.get("experiment", ""))


def _decide(*, accepted: bool) -> Callable[[Loop, Form], None]:
    return lambda loop, form: signals.decide(
        loop, parse_day(form.get("day", "")), form.get("reason", ""), accepted=accepted
    )


ACTIONS = {
    "rollback": Action(
        "Roll back",
        "Any running experiment ends, and its users go back to the champion. "
        "Exploration ends too, and pushes pause until you resume.",
        "Rolled back. Pushes are paused until you resume.",
        _rollback,
    ),
    "off": Action(
        "Switch off",
        "Everyone gets the engine's own order within a minute, and any running experiment ends. "
        "The champion is kept, and comes back when you resume.",
        "Switched off. Everyone gets the engine's order within a minute.",
        lambda loop, _: control.off(loop),
    ),
    "pause": Action(
        "Pause",
        "No new challenger is pushed. What users get stays as it is, and a running experiment goes on.",
        "Paused. No new challenger is pushed until you resume.",
        lambda loop, _: control.pause(loop),
    ),
    "resume": Action(
        "Resume",
        "The champion is served, and the gate's next run may push a challenger. "
        "Labels whose experiment was invalid or rolled back may be tested again.",
        "Resumed.",
        lambda loop, _: control.resume(loop),
    ),
    "accept": Action(
        "Accept the day",
        "Judgments and experiments will use this day's signals, whatever its checks found.",
        "The day is accepted. The next run uses it.",
        _decide(accepted=True),
        "signals",
    ),
    "exclude": Action(
        "Exclude the day",
        "Judgments and experiments will leave this day out, whatever its checks found.",
        "The day is excluded. The next run leaves it out.",
        _decide(accepted=False),
        "signals",
    ),
}
