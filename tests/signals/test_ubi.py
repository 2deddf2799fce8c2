import json
from pathlib import Path

import pandas as pd
import pytest
import requests

WHO = {"application": "shop", "client_id": "c1", "timestamp": "2026-03-02T10:00:00.000+0000"}


def event(query_id, action, doc, ordinal=None, **more):
    attributes = {
        "object": {"object_id": doc},
        "position": {"ordinal": ordinal},
        "ip": "192.0.2.7",
        "browser": "Lynx",
    }
    return WHO | {"query_id": query_id, "action_name": action, "event_attributes": attributes} | more


RECORDS = [
    WHO | {"query_id": "v1.0", "user_query": "tv", "query_response_object_ids": ["a", "b"]},
    event("v1.0", "item_click", "b", 7, timestamp=1772445601000),
    WHO | {"query_id": "v1.2", "user_query": "radio", "query_attributes": None},
    event("v1.2", "impression", "y", {"index": 2}),
    event("v1.2", "impression", "x", {"index": 1}),
    event("v1.2", "click", "y", {"index": 2}),
    WHO | {"query_id": "v1.3", "user_query": "lamp", "query_response_hit_ids": [1, 2]},
    event("v1.3", "product_hover", 2),
    event("v1.3", "global_click", 2),
    WHO | {"query_id": "v1.3", "action_name": "page_exit", "event_attributes": None},
    WHO | {"query_id": "blog", "user_query": "news", "application": "blog"},
]
FORMS = {
    "lines": "".join(f"{json.dumps(record)}\n" for record in RECORDS),
    "bulk": "".join(f'{{"index": {{"_index": "ubi"}}}}\n{json.dumps(record)}\n' for record in RECORDS),
    "array": json.dumps(RECORDS, indent=1),
    "dump": "".join(json.dumps({"_id": 1, "_source": record}) + "\n" for record in RECORDS),
}


def stored_text(home):
    return "".join(pd.read_parquet(path, partitioning=None).to_csv() for path in home.rglob("*.parquet"))


@pytest.mark.parametrize("form", FORMS)
def test_each_version_and_form_maps_onto_the_same_signals(cli, configure, home, form):
    configure('[ubi]\napplications = "shop"')
    Path("ubi").write_text(FORMS[form])
    cli("ingest", "ubi")
    searches = {
        row["query"]: (row["results"], row["clicked"]) for row in cli("searches", "--json").json["rows"]
    }
    assert searches == {"tv": (["a", "b"], ["b"]), "radio": (["x", "y"], ["y"]), "lamp": (["1", "2"], [])}
    assert cli("signals", "--json").json["set_aside"] == {"other_application": 1, "unknown_type": 2}
    assert "radio" in stored_text(home)
    assert not any(private in stored_text(home) for private in ("192.0.2.7", "Lynx", "news"))


def test_ubi_esci_is_accounted_for(cli, configure, data):
    cli("ingest", data / "ubi-esci/ubi_queries_events.ndjson")
    account = cli("signals", "--json").json
    # 473 queries, 273 of them with a hit list, and 3,448 events.
    assert account["read"] == 473 + 273 + 3448 == account["used"] + sum(account["set_aside"].values())
    configure('[ubi]\napplications = ["esci_ubi_sample"]')
    cli("ingest", data / "ubi-esci/ubi_queries_events.ndjson")
    assert cli("judge", "--json").json["searches"] == 200


def test_the_indices_of_a_real_opensearch_are_paged_and_late_events_found(opensearch, cli, home, monkeypatch):
    def index(records):
        body = "".join(
            json.dumps({"index": {"_index": "ubi_events" if "action_name" in record else "ubi_queries"}})
            + f"\n{json.dumps(record)}\n"
            for record in records
        )
        headers = {"Content-Type": "application/x-ndjson"}
        assert not requests.post(
            f"{opensearch}/_bulk?refresh=true", body, headers=headers, timeout=60
        ).json()["errors"]

    monkeypatch.setenv("CLICKLOOP_UBI__URL", opensearch)
    monkeypatch.setattr("clickloop.signals.sources.opensearch.PAGE", 40)
    assert "no such index [ubi_queries]" in cli("signals", code=2).err

    times = [{"timestamp": f"2026-03-0{2 + n % 2}T10:00:00Z"} for n in range(250)]
    index(
        WHO | t | {"query_id": f"q{n}", "user_query": "tv", "query_response_hit_ids": ["a"]}
        for n, t in enumerate(times)
    )
    index([event("q0", "click", "a", 1), {"query_id": "q1", "action_name": "click"}])
    for _ in range(2):
        account = cli("signals", "--json").json
        assert (account["read"], account["set_aside"]) == (502, {"bad_timestamp": 1})
    index([event("q2", "click", "a", 1)])
    account = cli("signals", "--json").json
    assert (account["used"], account["set_aside"]) == (502, {"bad_timestamp": 1})
    assert "192.0.2.7" not in stored_text(home)
