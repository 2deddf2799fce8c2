"""Tells each channel of each incident once. A channel that fails is told at the next call."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any

from clickloop.errors import ClickloopError, Unavailable
from clickloop.steps import absent_pins, incidents
from clickloop.steps.incidents import Incident
from clickloop.store import days, files
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 5
QUOTED_PINS = 5
# What HTML, Markdown, Slack or Jinja would act on. Its full-width twin reads the same, and does nothing.
MARKUP = re.compile(r"[<>&*~\[\]{}@|\\]|:(?=//)|\b_|_\b")

Alert = dict[str, Any]
Channel = Callable[[Alert], object]


@dataclass(frozen=True)
class Sent:
    titles: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def send(loop: Loop, today: date, notifiers: Mapping[str, Channel] | None = None) -> Sent:
    """The signals of the days before `today` should have arrived. No channel can make this raise."""
    channels = {f"the notifier {name}": notify for name, notify in (notifiers or {}).items()}
    if url := loop.settings.alerts.webhook_url:
        channels["the webhook"] = partial(_post, url.get_secret_value())
    today, sent = max(today, checked_on(loop)), Sent()
    try:
        absent_pins.check(loop, today)
    except (ClickloopError, OSError) as error:
        sent.failures.append(f"Pinned documents could not be checked. {error}")
    with loop.lock("alerts"):
        loop.ledger.set("alerts_checked_on", str(today := max(today, checked_on(loop))))
        standing = {one.id: one for one in incidents.find(loop, days.built(loop), today)}
        # An incident that has passed is forgotten, so that its return is news.
        told = {
            name: [one for one in ids if one in standing]
            for name, ids in (loop.ledger.get("alerted") or {}).items()
        }
        loop.ledger.set("alerted", told)
        for name, channel in channels.items():
            for incident in [one for one in standing.values() if one.id not in told.setdefault(name, [])]:
                try:
                    channel(_alert(loop.settings.name, incident))
                except Exception as error:
                    # Another library's message may quote its URL or its token.
                    cause = (
                        error if isinstance(error, ClickloopError) else f"It raised {type(error).__name__}."
                    )
                    sent.failures.append(f"An alert did not reach {name}. {cause}")
                    break
                told[name].append(incident.id)
                loop.ledger.set("alerted", told)
                sent.titles.append(f"Told {name}: {incident.title}.")
        loop.ledger.set("alerts_failed", " ".join(sent.failures) or False)
    for failure in sent.failures:
        log.warning("%s The next run tries again.", failure)
    return sent


def checked_on(loop: Loop) -> date:
    """It only moves forward, so that a run for an earlier date cannot make old incidents new."""
    return date.fromisoformat(loop.ledger.get("alerts_checked_on") or str(date.min))


def _alert(name: str, incident: Incident) -> Alert:
    quoted = [f"{_quote(doc_id)} for {_quote(query)}" for query, doc_id in incident.pins[:QUOTED_PINS]]
    happened = _inert(incident.happened + f" They include {'; '.join(quoted)}." * bool(quoted))
    title = f"{name}: {incident.title}"
    return {
        "id": f"{name}:{incident.id}",
        "loop": name,
        "kind": incident.kind,
        "title": title,
        "happened": happened,
        "advice": incident.advice,
        "text": f"{title}. {happened} {incident.advice}",
    }


def _quote(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:80])
    return '"' + printable.replace("`", "'").replace('"', "'") + '"'


def _inert(text: str) -> str:
    return MARKUP.sub(lambda found: chr(ord(found[0]) + 0xFEE0), text)


def _post(url: str, alert: Alert) -> None:
    """One try, since the loop is waiting."""
    from clickloop import webhook

    if cause := webhook.send(url, None, json.dumps(alert).encode(), files.digest(alert), TIMEOUT_SECONDS):
        raise Unavailable(f"It {cause}.")
