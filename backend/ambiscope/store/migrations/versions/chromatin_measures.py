"""Droplets get a TSS enrichment, a nucleosome signal and a doublet score, blank in earlier runs."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("droplets", sa.Column("tss_enrichment", sa.Double()))
    op.add_column("droplets", sa.Column("nucleosome_signal", sa.Double()))
    op.add_column("droplets", sa.Column("doublet_score", sa.Double()))
    op.add_column("droplets", sa.Column("capture", sa.Text()))
    op.add_column("droplets", sa.Column("removed_rna", sa.Double()))
    op.add_column("droplets", sa.Column("removed_atac", sa.Double()))
