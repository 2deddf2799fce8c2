"""The kinds of value that settings share."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
)


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / path.expanduser()


def _http(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Location = Annotated[Path, AfterValidator(_beside_settings)]
Url = Annotated[SecretStr, AfterValidator(_http)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
