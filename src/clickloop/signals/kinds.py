"""The types of signal, and the names that logs give them."""

from collections.abc import Mapping

from clickloop.errors import BadInput
from clickloop.store.delimited import key

_TYPES = {
    # `search` is the page's own report of a query, used where the engine logged none.
    "query": "query search",
    "list": "results engine_results",
    "context": "segment sort exposure explore holdback",
    # One shown document and its position. A list is rebuilt from these where none was logged.
    "shown": "result impression",
    "action": "click add_to_cart purchase dwell hover view play skip remove_from_cart return",
    # As actions, but an empty target means a whole RAG answer.
    "feedback": "thumbs_up thumbs_down copy regenerate",
}
KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}

_USUAL_NAMES = {
    "on_search": "search",
    "item_click": "click",
    "product_hover": "hover",
    "product_sort": "sort",
    "watch": "play",
}


def names(own: Mapping[str, str]) -> dict[str, str]:
    """Our type for each known spelling, by its key."""
    ours = {key(name): name for name in KINDS}
    for theirs, name in own.items():
        if key(name) not in ours:
            raise BadInput(
                f"signals.types maps `{theirs}` to `{name}`, which is none of: {', '.join(KINDS)}."
            )
    return ours | {key(theirs): ours[key(name)] for theirs, name in {**_USUAL_NAMES, **own}.items()}
