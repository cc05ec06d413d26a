"""Droplets get the columns of run format 2, which are blank in earlier runs."""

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
    for name in ("sample", "sample2", "sample_tags"):
        op.add_column("droplets", sa.Column(name, sa.Text()))
    for name in ("p_sample", "rho_adt"):
        op.add_column("droplets", sa.Column(name, sa.Double()))
    for name in ("n_tags", "n_adt", "aggregate"):
        op.add_column("droplets", sa.Column(name, sa.Integer()))
