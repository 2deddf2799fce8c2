"""The ledger's tables. A change here needs a migration in `migrations/versions`."""

import sqlalchemy as sa

metadata = sa.MetaData()

# Small facts by name: the loop's date, a pause, how far each source has been read.
state = sa.Table(
    "state",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("at", sa.DateTime, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
)

# One reading of a source. `digest` is of its bytes, and `reading` of the settings that read them.
batches = sa.Table(
    "batches",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("reading", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
)

# A batch's rows for one day of their own timestamps. `day` is null for rows without a readable time.
parts = sa.Table(
    "parts",
    metadata,
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("batch", sa.Text, sa.ForeignKey("batches.digest", ondelete="CASCADE"), nullable=False),
    sa.Column("day", sa.Date),
    sa.Column("signals", sa.BigInteger, nullable=False),
    sa.Column("unreadable", sa.JSON, nullable=False),
)

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
)

# Salted hashes, so that the list of erased users does not itself name them.
forgotten = sa.Table("forgotten", metadata, sa.Column("digest", sa.Text, primary_key=True))

# What every hop wrote, and what its suite said.
outputs = sa.Table(
    "outputs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("hop", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("problems", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("at", sa.DateTime, nullable=False),
    sa.Index("outputs_by_key", "hop", "key", "number"),
)

# The newest snapshot, for other teams to query. A query's overall rows have no segment.
judgments = sa.Table(
    "judgments",
    metadata,
    *(sa.Column(name, sa.Text) for name in ("snapshot", "query", "segment", "doc_id")),
    *(sa.Column(name, sa.Double) for name in ("grade", "variance", "weight", "clicks", "examines")),
)

# The newest of what was mined, for other teams. `version` is the id of the output that a row came from.
boosts = sa.Table(
    "boosts",
    metadata,
    *(sa.Column(name, sa.Text) for name in ("version", "query", "doc_id")),
    sa.Column("boost", sa.Double),
    sa.Column("users", sa.BigInteger),
)

# One row a user, with JSON arrays: a row a document would be too many to replace daily.
affinities = sa.Table(
    "affinities",
    metadata,
    *(sa.Column(name, sa.Text) for name in ("version", "user_id", "doc_ids", "scores")),
)

vocabulary = sa.Table(
    "vocabulary",
    metadata,
    *(sa.Column(name, sa.Text) for name in ("version", "kind", "term", "target")),
    *(sa.Column(name, sa.Double) for name in ("score", "confidence", "click_overlap")),
    *(sa.Column(name, sa.BigInteger) for name in ("users", "target_users", "shared_users")),
)

# Vocabulary that editors have struck out. An empty `target` stands for every entry with the term.
vetoes = sa.Table(
    "vetoes",
    metadata,
    sa.Column("term", sa.Text, primary_key=True),
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
)

# Challengers that wait for their turn, or for a person.
queue = sa.Table(
    "queue",
    metadata,
    sa.Column("challenger", sa.Text, primary_key=True),
    sa.Column("output", sa.Text, sa.ForeignKey("outputs.id")),
    sa.Column("snapshot", sa.Text, sa.ForeignKey("outputs.id")),
    sa.Column("against", sa.JSON),
    sa.Column("queued_on", sa.Date),
    sa.Column("approved", sa.Boolean),
)

# `control`, `treatment` and `champion` are rankings: for each kind of challenger, the output in use.
experiments = sa.Table(
    "experiments",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("challenger", sa.Text, nullable=False),
    sa.Column("snapshot", sa.Text, sa.ForeignKey("outputs.id")),
    sa.Column("treatment", sa.JSON, nullable=False),
    sa.Column("control", sa.JSON, nullable=False),
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("forecast", sa.JSON),
    sa.Column("started_on", sa.Date, nullable=False),
    sa.Column("exposed_on", sa.Date),
    sa.Column("looked_on", sa.Date),
    sa.Column("share", sa.Double, nullable=False),
    # True or null, and unique: the database itself allows one running experiment.
    sa.Column("running", sa.Boolean, unique=True),
    sa.Column("verdict", sa.Text),
    sa.Column("decided_by", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("lift", sa.Double),
    sa.Column("low", sa.Double),
    sa.Column("high", sa.Double),
    sa.Column("users", sa.Integer, nullable=False),
    sa.Column("detail", sa.JSON),
    sa.CheckConstraint("coalesce(running, false) = (verdict is null)", name="runs_until_its_verdict"),
    sa.CheckConstraint("verdict <> 'win' or snapshot is not null", name="a_win_has_labels"),
)

# `terms` hold all else that the document says, so that it can be rendered from the ledger alone.
releases = sa.Table(
    "releases",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("champion", sa.JSON, nullable=False),
    sa.Column("wins", sa.JSON, nullable=False),
    sa.Column("experiment", sa.Text, sa.ForeignKey("experiments.id")),
    sa.Column("terms", sa.JSON, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
)
