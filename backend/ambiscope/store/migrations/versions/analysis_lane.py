"""Analyses leave the lane of the checks."""

from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.execute("UPDATE jobs SET lane = 'analysis' WHERE task IN ('differential', 'identity')")
