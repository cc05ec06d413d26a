"""Uploads get a label, and a fingerprint to resume them by."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("files", sa.Column("label", sa.Text()))
    op.add_column("files", sa.Column("fingerprint", sa.Text()))
