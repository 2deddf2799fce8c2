"""UBI's query and event indices in OpenSearch, counted by day and read again where a count changes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from clickloop.errors import Unavailable
from clickloop.settings.signals import UbiSource
from clickloop.signals.sources.slices import Slice
from clickloop.store import files

PAGE = 5_000
DAY_MS = 86_400_000
# Nothing else leaves the index: no IP address, no browser string.
FIELDS = [
    *["query_id", "timestamp", "user_id", "client_id", "application", "action_name", "user_query", "message"],
    *["query_response_hit_ids", "query_response_object_ids", "query_attributes.offset"],
    *(f"event_attributes.{name}" for name in ("object.object_id", "position.ordinal", "value", "dwell_time")),
]


def slices(settings: UbiSource, scratch: Path) -> Iterator[Slice]:
    if not settings.url:
        return
    url = settings.url.get_secret_value().rstrip("/")
    by_day = {"date_histogram": {"field": "timestamp", "fixed_interval": "1d", "min_doc_count": 1}}
    count = {"size": 0, "aggs": {"days": by_day, "undated": {"missing": {"field": "timestamp"}}}}
    for index in settings.indices:
        source, search = f"opensearch:{index}", f"{quote(index, safe='*')}/_search"
        counted = _call(url, "POST", search, count).get("aggregations", {})
        for bucket in counted.get("days", {}).get("buckets", []):
            span = {"gte": bucket["key"], "lt": bucket["key"] + DAY_MS, "format": "epoch_millis"}
            fetch = partial(_fetch, url, search, {"range": {"timestamp": span}}, scratch)
            days = None
            with suppress(ValueError):
                days = (day := datetime.fromtimestamp(bucket["key"] / 1000, UTC).date(), day)
            yield Slice(source, str(bucket["key"]), bucket["doc_count"], fetch, days)
        if undated := counted.get("undated", {}).get("doc_count"):
            query = {"bool": {"must_not": {"exists": {"field": "timestamp"}}}}
            yield Slice(source, "undated", undated, partial(_fetch, url, search, query, scratch))


@contextmanager
def _fetch(url: str, search: str, query: dict[str, Any], scratch: Path) -> Iterator[Path]:
    with files.unnamed(scratch) as (file, path):
        page = _call(
            url,
            "POST",
            f"{search}?scroll=5m",
            {"size": PAGE, "sort": "_doc", "query": query, "_source": FIELDS},
        )
        try:
            while hits := page["hits"]["hits"]:
                # The null key marks even a bare record as UBI.
                file.writelines(json.dumps({"action_name": None} | hit["_source"]) + "\n" for hit in hits)
                page = _call(url, "POST", "_search/scroll", {"scroll": "5m", "scroll_id": page["_scroll_id"]})
        finally:
            with suppress(Unavailable):
                _call(url, "DELETE", "_search/scroll", {"scroll_id": page["_scroll_id"]})
        file.flush()
        yield path


def _call(url: str, method: str, path: str, body: dict[str, Any]) -> Any:
    """Only a request that never arrived is retried: a repeated scroll would skip a page."""
    with requests.Session() as session:
        session.mount(url, HTTPAdapter(max_retries=Retry(connect=2, read=0, backoff_factor=0.5)))
        try:
            response = session.request(method, f"{url}/{path}", json=body, timeout=(10, 120))
            answer = response.json()
        except requests.RequestException as error:
            raise Unavailable(
                f"OpenSearch (ubi.url) gave no usable answer: {type(error).__name__}."
            ) from None
    if not response.ok or answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
        cause = answer.get("error") or "some shards did not answer"
        cause = cause.get("root_cause", [cause])[0].get("reason") if isinstance(cause, dict) else cause
        raise Unavailable(f"OpenSearch answered {path} with HTTP {response.status_code}: {cause}.")
    return answer
