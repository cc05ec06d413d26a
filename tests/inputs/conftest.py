import pytest

from ambiscope.base.settings import Inputs, Settings, validated
from ambiscope.core.gather import gather
from ambiscope.core.preflight import check_inputs
from tests.inputs.pool import Pool, write_vcf


@pytest.fixture(scope="session")
def pool():
    return Pool()


@pytest.fixture(scope="session")
def files(pool, tmp_path_factory):
    """The clean files, by role."""
    folder = tmp_path_factory.mktemp("pool")
    return {
        "rna_bam": pool.write_rna(folder / "rna.bam"),
        "vcf": write_vcf(folder / "donors.vcf", pool.records),
    }


@pytest.fixture(scope="session")
def atac_bam(pool, tmp_path_factory):
    return pool.write_atac(tmp_path_factory.mktemp("pool") / "atac.bam")


@pytest.fixture(scope="session")
def gathered(files):
    """`gather` on the clean files, with some of them replaced and any settings."""

    def call(**changes):
        given = files | changes
        return gather(validated(Inputs, given), validated(Settings, given), 1)

    return call


@pytest.fixture(scope="session")
def checked(files):
    def call(partial=(), **changes):
        given = files | changes
        return check_inputs(validated(Inputs, given), validated(Settings, given), 1, partial)

    return call


@pytest.fixture(scope="session")
def clean(gathered):
    return gathered()
