"""Features from a catalog's fields. Training and serving both compute them here. Needs the `model` extra."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from clickloop_client.features import Columns
from clickloop_client.rules import normalize

K1, B = 1.2, 0.75
FIELD_WORDS, QUERY_WORDS = 300, 16
CATEGORY, EMBEDDING, QUERY_EMBEDDING = "category", "embedding", "query_embedding"
_QUESTIONS = frozenset(("how", "what", "when", "where", "which", "who", "why"))
# Scripts that are written without spaces count by the character. `\w` leaves out vowel marks.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]+|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff])+"
)
_ASCII = str.maketrans({code: " " for code in range(128) if not chr(code).isalnum()})

Fields = Mapping[str, Any]


def words(text: str) -> list[str]:
    return text.lower().translate(_ASCII).split() if text.isascii() else _WORD.findall(normalize(text))


def spaced(terms: Sequence[str]) -> str:
    """Each word between spaces of its own, so that `str.count` finds words and phrases with no index."""
    return f" {'  '.join(terms)} " if terms else ""


def stored(kind: str, value: Any) -> Any:
    """A field's value in the form that the features read."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if kind == "text":
        return spaced(words(str(value))[:FIELD_WORDS])
    if kind == "time":
        time = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return [float(part) for part in value] if kind == "vector" else float(value)


@dataclass(frozen=True)
class Catalog:
    """`kinds` says whether each field is text, a number, a time or a vector.

    `idf` and `lengths` are BM25's statistics by field. `categories` has, for a word, the share of its
    documents in each of its main categories, and `category_codes` numbers those by size.
    """

    kinds: Mapping[str, str]
    docs: Mapping[str, Fields]
    idf: Mapping[str, Mapping[str, float]]
    unseen_idf: float
    lengths: Mapping[str, float]
    categories: Mapping[str, Mapping[str, float]]
    category_codes: Mapping[str, int]

    def document(self, doc_id: str, given: Fields) -> Fields:
        """Given fields take the place of stored ones."""
        known = self.docs.get(doc_id, {})
        if not given:
            return known
        return {
            **known,
            **{name: stored(kind, given[name]) for name, kind in self.kinds.items() if name in given},
        }

    def columns(
        self, query: str, docs: Sequence[Fields], now: datetime, embedding: Sequence[float] | None = None
    ) -> Columns:
        terms = words(query)[:QUERY_WORDS]
        question = query.endswith("?") or not _QUESTIONS.isdisjoint(terms[:1])
        kind_of_query = 2 if question else int(any(map(str.isdigit, query)))
        found: Columns = {"query_length": [len(terms)] * len(docs), "query_type": [kind_of_query] * len(docs)}
        for name, kind in self.kinds.items():
            values = [doc.get(name) for doc in docs]
            if kind == "text":
                found |= self._matches(name, terms, values)
            elif kind == "number":
                found[name] = values
            elif kind == "time":
                seconds = now.timestamp()
                found[f"{name}_age"] = [
                    None if at is None else max(seconds - at, 0) // 86400 for at in values
                ]
            elif embedding is not None:
                found["cosine"] = _cosines(values, embedding)
        if self.category_codes:
            votes: Counter[str] = Counter()
            for term in terms:
                votes.update(self.categories.get(term, {}))
            likeliest = min(votes, key=lambda category: (-votes[category], category), default="")
            found["query_category"] = [self.category_codes.get(likeliest)] * len(docs)
            found["category_fit"] = [votes[doc.get(CATEGORY, "")] / (len(terms) or 1) for doc in docs]
        return found

    def _matches(self, name: str, terms: Sequence[str], texts: Sequence[str | None]) -> Columns:
        idf, phrase, usual = self.idf[name], spaced(terms), self.lengths[name]
        weighted = [(f" {term} ", idf.get(term, self.unseen_idf)) for term in dict.fromkeys(terms)]
        scores, shares, phrases = [], [], []
        for text in texts:
            score, matched, length = 0.0, 0, 0.0
            for term, weight in weighted if text else ():
                if text and (count := text.count(term)):
                    length = length or K1 * (1 - B + B * text.count(" ") / 2 / usual)
                    score += weight * count * (K1 + 1) / (count + length)
                    matched += 1
            scores.append(score)
            shares.append(matched / (len(weighted) or 1))
            phrases.append(int(bool(text) and 0 < matched == len(weighted) and phrase in str(text)))
        return {f"{name}_bm25": scores, f"{name}_match": shares, f"{name}_phrase": phrases}


def _cosines(vectors: Sequence[Any], embedding: Sequence[float]) -> list[float]:
    query = np.asarray(embedding, float)
    matrix = np.array([np.zeros(len(query)) if vector is None else vector for vector in vectors], float)
    if matrix.shape[1:] != query.shape:
        raise ValueError(f"The query's embedding has {len(query)} numbers, and the catalog's have not.")
    # `einsum` starts no threads, as a matrix product might.
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix) * np.square(query).sum())
    return list(np.einsum("ij,j->i", matrix, query) / np.where(norms > 0, norms, math.nan))
