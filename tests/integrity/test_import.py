"""`import` takes whole folders of every shape, and refuses damaged ones."""

import pytest
from fastapi.testclient import TestClient

import ambiscope
from ambiscope.core.simulation import PRESETS, simulate
from ambiscope.server.app import create_app
from ambiscope.store import accounts, results
from ambiscope.store.database import open_store
from tests.integrity.damages import DAMAGES, PREFIXED, corrected, halved
from tests.integrity.released import unpack_released_runs
from tests.service.pools import row_counts
from tests.service.servers import isolated_config

SINGLETS = {"multiome": 35, "matrix": 45, "cellsnp": 32, "learned": 30}


@pytest.fixture
def released(tmp_path):
    return unpack_released_runs(tmp_path)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = open_store(isolated_config(data_dir=tmp_path_factory.mktemp("data"), min_free_gb=0))
    yield store
    store.engine.dispose()


@pytest.fixture(scope="module")
def user(store):
    return accounts.link_user(store)


@pytest.mark.parametrize("shape", SINGLETS)
def test_the_first_releases_folders_are_imported(store, user, released, shape):
    run = results.import_run(store, user, released / shape, shape)
    assert run.overview["calls"]["singlet"] == SINGLETS[shape]


def test_new_folders_of_every_shape_are_imported(store, user, tmp_path):
    pool = PRESETS["demo"].but(nuclei=60, depth=600, empties=600, donors=3, genes=300, peaks=300)
    files = simulate(pool, 7, tmp_path / "pool")
    rna = {"rna_bam": files.rna_bam, "vcf": files.vcf}
    ambiscope.count(**rna, out=tmp_path / "pileup")
    for shape, options in {
        "multiome": rna | {"atac_bam": files.atac_bam, "peaks": files.peaks},
        "no peaks": rna | {"atac_bam": files.atac_bam},
        "matrix": {"matrix": tmp_path / "pool/raw_feature_bc_matrix.h5"},
        "cellsnp": {"cellsnp": tmp_path / "pileup/rna", "vcf": files.vcf},
        "learned": rna | {"donors": "donor1,donor2", "pool_size": 3},
    }.items():
        written = ambiscope.run(**options, threads=1, out=tmp_path / shape)
        run = results.import_run(store, user, written.folder, shape)
        assert run.overview["droplets"] == len(written.droplets) > 0


@pytest.mark.parametrize("name", DAMAGES)
def test_a_damaged_folder_is_refused_and_leaves_nothing(store, user, released, name):
    (damage, words), folder = DAMAGES[name], released / "learned"
    damage(folder)
    before = row_counts(store), set(store.folders.root.glob("*/*"))
    with pytest.raises(ambiscope.InputError) as refusal:
        results.import_run(store, user, folder, name)
    assert words in refusal.value.cause
    assert refusal.value.file == folder
    assert str(store.folders.root) not in str(refusal.value)
    assert (row_counts(store), set(store.folders.root.glob("*/*"))) == before


@pytest.mark.parametrize("damage", [PREFIXED, corrected("barcodes", lambda names: names[0])])
def test_a_barcode_that_the_counts_lack_is_an_error_and_not_a_row_of_zeros(released, damage):
    damage(released / "learned")
    review = ambiscope.Review(released / "learned")
    gene = review.run.counts.modalities["rna"].features.names[0]
    for read in (review.anndata, lambda: review.feature(gene)):
        with pytest.raises(ambiscope.InputError, match=r"counts lack \d+ of the barcodes"):
            read()


@pytest.mark.parametrize("file", ["summary.json", "profiles.npz", "counts/barcodes.npy"])
def test_a_stored_run_that_is_damaged_shows_no_server_path(store, user, released, file):
    run = results.import_run(store, user, released / "learned", "A run")
    halved(file)(store.folders.result(run.id))
    token = accounts.issue_token(store, user, "api", "tests", None)[1]
    client = TestClient(create_app(store), "http://localhost")
    url, headers = f"/api/runs/{run.id}/dashboard", {"Authorization": f"Bearer {token}"}
    problem = client.get(url, headers=headers).json()
    assert problem["file"] == "This run"
    assert "damaged" in problem["cause"]
    assert str(store.folders.root) not in str(problem)
