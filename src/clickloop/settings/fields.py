"""The kinds of value that settings share."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / path.expanduser()


def _in_bucket(value: Any, local: ValidatorFunctionWrapHandler) -> Any:
    if not (isinstance(value, str) and "://" in value):
        return local(value)
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", value):
        raise ValueError("a URL here must be like s3://bucket/folder, with its keys in the environment")
    require("s3fs", "s3")
    from upath import UPath

    # Other machines write there too, so no listing may be remembered.
    return UPath(value, use_listings_cache=False)


def require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ValueError(f"it needs the `{extra}` extra: in the clone, run pip install '.[{extra}]'")


def _http(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Location = Annotated[Path, AfterValidator(_beside_settings)]
# A UPath stands in for a Path, so use only the methods of one on it.
LocationOrBucket = Annotated[Location, WrapValidator(_in_bucket)]
Url = Annotated[SecretStr, AfterValidator(_http)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
