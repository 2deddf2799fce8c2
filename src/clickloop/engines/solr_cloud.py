"""What SolrCloud needs beyond a standalone Solr."""

import json
import re

from clickloop.engines.arms import Json
from clickloop.engines.transport import Transport
from clickloop.errors import Blocked

NODE_BYTES = 2**20
USABLE = 0.95


def require_room(http: Transport, what: str, document: Json, *, indent: int | None = None) -> None:
    """A write over ZooKeeper's limit cuts Solr's connection to it, and searches fail meanwhile."""
    # As Solr writes it: a closing bracket gets no line of its own.
    size = len(re.sub(r"\n *(?=[}\]])", "", json.dumps(document, indent=indent, separators=(",", ":"))))
    if size > USABLE * NODE_BYTES and (system := _cloud(http)):
        raised = re.findall(r"-Djute\.maxbuffer=(0x[0-9a-fA-F]+|[1-9]\d*)", str(system.get("jvm")))
        if size > (room := USABLE * (int(raised[-1], 0) if raised else NODE_BYTES)):
            raise Blocked(
                f"Solr's {what} would take {size:,} bytes, and ZooKeeper has room for {room:,.0f}. "
                "Raise jute.maxbuffer on Solr and ZooKeeper."
            )


def put(http: Transport, collection: str, path: str, body: object) -> None:
    """Until a reload, only the replica that took a feature or model knows of it."""
    http.call("PUT", path, json=body)
    if _cloud(http):
        http.call("GET", "admin/collections", params={"action": "RELOAD", "name": collection})


def _cloud(http: Transport) -> Json | None:
    system: Json = http.call("GET", "admin/info/system")
    return system if system.get("mode") == "solrcloud" else None
