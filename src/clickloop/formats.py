"""The formats that commands write."""

from enum import StrEnum


class Format(StrEnum):
    """`csv` is for people and their spreadsheets. The others are for programs, and stay exact."""

    CSV = "csv"
    EXACT_CSV = "exact-csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


class JudgmentFormat(StrEnum):
    """The tables above, and the formats of other relevance tools."""

    CSV = "csv"
    EXACT_CSV = "exact-csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    TREC = "trec"
    QRELS = "qrels"
    QUEPID = "quepid"
    WORKBENCH = "workbench"


class Export(StrEnum):
    """What `clickloop export` writes."""

    BOOSTS = "boosts"
    AFFINITIES = "affinities"
    POPULAR = "popular"
    SIMILAR = "similar"
    RELATED = "related"
    MISSPELLINGS = "misspellings"
    ACRONYMS = "acronyms"
    SYNONYMS = "synonyms"
    TRAINING_SET = "training-set"


class ExportFormat(StrEnum):
    """The tables above, synonym files for two engines, and a training set for RankLib."""

    CSV = "csv"
    EXACT_CSV = "exact-csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    SOLR = "solr"
    OPENSEARCH = "opensearch"
    RANKLIB = "ranklib"
