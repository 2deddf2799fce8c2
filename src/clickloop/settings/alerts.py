"""Where alerts go."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt

from clickloop.settings.fields import Section, Url


def _names_its_class(notifier: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(notifier.get("class"), str) or "." not in notifier["class"]:
        raise ValueError("it needs `class`, the import path of an Airflow notifier")
    return notifier


class AlertSettings(Section):
    webhook_url: Url | None = None
    notifiers: dict[str, Annotated[dict[str, Any], AfterValidator(_names_its_class)]] = Field(
        default_factory=dict
    )
    silent_days: PositiveInt = 1
