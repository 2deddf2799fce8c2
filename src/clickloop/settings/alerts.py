"""Where alerts go."""

from clickloop.settings.fields import Section, Url


class AlertSettings(Section):
    webhook_url: Url | None = None
