"""Tables for boosts, affinities, vocabulary and its vetoes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "boosts",
        *(sa.Column(name, sa.Text()) for name in ("version", "query", "doc_id")),
        sa.Column("boost", sa.Double()),
        sa.Column("users", sa.BigInteger()),
    )
    op.create_table(
        "affinities", *(sa.Column(name, sa.Text()) for name in ("version", "user_id", "doc_ids", "scores"))
    )
    op.create_table(
        "vocabulary",
        *(sa.Column(name, sa.Text()) for name in ("version", "kind", "term", "target")),
        *(sa.Column(name, sa.Double()) for name in ("score", "confidence", "click_overlap")),
        *(sa.Column(name, sa.BigInteger()) for name in ("users", "target_users", "shared_users")),
    )
    op.create_table(
        "vetoes",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("term", "target", "reason", "actor")),
        sa.PrimaryKeyConstraint("term", "target"),
    )
