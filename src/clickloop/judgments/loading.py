"""Turns the rows of `group_lists.sql` and `group_events.sql` into arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clickloop.arrays import Floats, Ints
from clickloop.judgments.lists import Events, Lists

# One whole vote. It divides exactly by any count of repeats up to 16.
VOTE = 720_720_000


@dataclass(frozen=True)
class Window:
    """`queries`, `docs` and `current` are by pair. `segments` names the codes, and the rest are by list."""

    lists: Lists
    queries: pa.Array
    docs: pa.Array
    current: Ints
    segment: Ints
    segments: pa.Array
    randomized: Floats
    answers_liked: Floats
    answers_rated: Floats


def load(rows: pa.Table, events: pa.Table, depth: int, changes: Mapping[str, int]) -> Window:
    """`changes` gives each changed document's first era in its present form."""
    shown = pc.split_pattern(rows["results"].cast(pa.large_string()).combine_chunks(), "\t")
    starts, reach = shown.offsets.to_numpy(), rows["reach"].to_numpy()
    lengths = np.minimum(np.diff(starts), np.where(reach > 0, np.minimum(reach, depth), depth))
    order = np.argsort(-lengths, kind="stable")
    sizes = np.cumsum(np.bincount(lengths)[:0:-1])[::-1]
    row = np.concatenate([order[:size] for size in sizes])
    rank = np.repeat(np.arange(len(sizes)), sizes)

    ids = shown.flatten().dictionary_encode()
    docs, doc = ids.dictionary, ids.indices.to_numpy()[starts[row] + rank]
    texts = rows["query"].combine_chunks().dictionary_encode()
    place = row * len(docs) + doc
    engine_rank = _engine_ranks(rows, docs, row, place, rank)

    # A document before its change is another document, so that the model still explains those clicks.
    outdated = np.zeros(len(doc), bool)
    if changes:
        outdated = (
            rows["era"].to_numpy()[row] < np.array([changes.get(name, 0) for name in docs.to_pylist()])[doc]
        )
    key = (texts.indices.to_numpy().astype(np.int64)[row] * len(docs) + doc) * 2 + outdated
    # A gap holds no document, and one that is listed twice counts at its first place.
    known = ~pd.Index(place).duplicated() & (doc != pc.index(docs, "").as_py())
    codes, keys = pd.factorize(key[known])
    pair = np.full(len(key), len(keys))
    pair[known] = codes
    query, pair_doc = np.divmod(keys // 2, len(docs))

    weight = rows["weight"].to_numpy() / VOTE
    # By count of lists as well, since a half-life can take an old list's weight to zero.
    counted = weight[row] + 1e-9
    log_ranks = np.bincount(pair, counted * np.log(engine_rank), len(keys) + 1)
    log_rank = log_ranks / np.maximum(np.bincount(pair, counted, len(keys) + 1), 1e-12)

    event_list = np.argsort(order)[pc.index_in(events["list"], rows["list"]).to_numpy()]
    event_rank = events["rank"].to_numpy()
    # In a fixed order, so that sums of floats are the same on every run. Two searches could share a hash.
    kept = np.lexsort((event_rank, event_list))
    kept = kept[(event_rank <= lengths[order][event_list])[kept]]
    event_list, event_rank = event_list[kept], event_rank[kept]
    sums = {field.name: events[field.name].to_numpy()[kept] / VOTE for field in fields(Events)[1:]}
    on_doc = event_rank > 0
    cell = (np.cumsum(sizes) - sizes)[event_rank[on_doc] - 1] + event_list[on_doc]
    segments = rows["segment"].combine_chunks().dictionary_encode()
    lists = Lists(
        weight=weight[order],
        impressed=(reach > 0)[order].astype(float),
        sizes=sizes,
        pair=pair,
        events=Events(cell, **{name: values[on_doc] for name, values in sums.items()}),
        query=np.append(query, len(texts.dictionary)),
        engine_rank=np.exp(log_rank),
    )
    liked, rated = (
        np.bincount(event_list[~on_doc], sums[name][~on_doc], len(order)) for name in ("successes", "touched")
    )
    return Window(
        lists,
        queries=texts.dictionary.take(query),
        docs=docs.take(pair_doc),
        current=np.flatnonzero(keys % 2 == 0),
        segment=segments.indices.to_numpy()[order],
        segments=segments.dictionary,
        randomized=rows["randomized"].to_numpy()[order].astype(float),
        answers_liked=liked.astype(float),
        answers_rated=rated.astype(float),
    )


def _engine_ranks(rows: pa.Table, docs: pa.Array, row: Ints, place: Ints, rank: Ints) -> Ints:
    """From 1. A prior on the shown rank would make a pin evidence for itself."""
    ranks = rank + 1
    moved = np.flatnonzero(pc.not_equal(rows["engine_results"], "").to_numpy()[row])
    if len(moved):
        engine = pc.split_pattern(rows["engine_results"].cast(pa.large_string()).combine_chunks(), "\t")
        starts, owner = engine.offsets.to_numpy(), engine.value_parent_indices().to_numpy()
        doc = pc.index_in(engine.flatten(), docs).fill_null(-1).to_numpy()
        places = pd.Series(np.arange(len(doc)) - starts[owner] + 1, owner * len(docs) + doc)[doc >= 0]
        found = places[~places.index.duplicated()].reindex(place[moved]).to_numpy()
        # A pin can come from below the part of the engine's order that was logged.
        ranks[moved] = np.where(np.isnan(found), np.diff(starts)[row[moved]] + 1, found)
    return ranks
