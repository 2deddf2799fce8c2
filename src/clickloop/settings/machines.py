"""Where the loop keeps its ledger and its files, and where it computes."""

from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from clickloop.settings.fields import LocationOrBucket, Section, require


class LedgerSettings(Section):
    url: SecretStr | None = None


class StorageSettings(Section):
    url: LocationOrBucket | None = None

    @field_validator("url", mode="before")
    @classmethod
    def _is_a_url(cls, url: object) -> object:
        if "://" not in str(url):
            raise ValueError("it must be like s3://bucket/folder. For a local folder, set CLICKLOOP_HOME")
        return url


class ComputeSettings(Section):
    memory_mb: Annotated[int, Field(ge=512)] = 2000
    spark: str | None = None
    spark_config: dict[str, str | int | float | bool] = Field(default_factory=dict)

    @field_validator("spark")
    @classmethod
    def _has_spark(cls, master: str) -> str:
        for module in ("pyspark", "sqlglot"):
            require(module, "spark")
        return master
