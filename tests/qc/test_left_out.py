"""Groups that cutoffs leave out: under a table of cell types, and in other runs."""

import numpy as np
import pytest

from ambiscope.base.errors import InputError
from ambiscope.base.profiles import Profiles, load_profiles, save_profiles
from ambiscope.qc.features import top_features
from ambiscope.qc.review import Review
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_numbered_run, make_run

LOCAL = {"exclude_cell_types": ["cluster 1"], "exclude_donors": ["unknown1", "A"]}


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    return [make_numbered_run(tmp_path_factory.mktemp("pool"), seed) for seed in (1, 2)]


def write_types(path, types):
    path.write_text("barcode,cell_type\n" + "".join(f"{b},{t}\n" for b, t in types.items()))
    return path


def test_a_cluster_stays_out_under_a_table_of_cell_types(pools, tmp_path):
    run, cutoffs = pools[0], {"exclude_cell_types": ["cluster 1"]}
    types = write_types(tmp_path / "t.csv", dict.fromkeys(run.droplets["barcode"], "T cell"))
    review = Review(run, cell_types=types).cut(**cutoffs)
    assert review.barcodes == kept_barcodes(run.folder, **cutoffs)
    (row,) = review.tally.replaced
    assert (row.name, row.kept) == ("cluster 1", 0)
    assert review.tally.reasons[-1].label == "Cluster left out"
    assert "leaving out cluster 1;" in review.export("methods.txt", tmp_path / "m").read_text()


def test_a_tables_cluster_1_is_not_the_runs(pools, tmp_path):
    run, singlets = pools[0], Review(pools[0]).barcodes
    labels = {b: f"cluster {1 + (at >= 30)}" for at, b in enumerate(singlets)}
    types = write_types(tmp_path / "t.csv", labels)
    before = Review(run).cut(exclude_cell_types="cluster 1")
    assert Review(run, before.cutoffs, cell_types=types).barcodes == before.barcodes
    after = Review(run, cell_types=types).cut(exclude_cell_types="cluster 1")
    assert after.barcodes == singlets[30:]
    with pytest.raises(InputError, match="cell type 'cluster 1', which this run lacks"):
        Review(run, after.cutoffs)


def test_exported_cutoffs_take_only_real_names_to_another_run(pools, tmp_path):
    first, second = pools
    file = Review(first).cut(**LOCAL).export("cutoffs.json", tmp_path / "c.json")
    assert Review(first, file).barcodes == kept_barcodes(first.folder, **LOCAL)
    there = Review(second, file).cut(max_rho_rna=0.2)
    assert there.barcodes == kept_barcodes(second.folder, exclude_donors=["A"], max_rho_rna=0.2)
    assert [w.split("“")[1].split("”")[0] for w in there.tally.warnings] == [
        "unknown1",
        "cluster 1",
    ]


@pytest.fixture
def partly_typed(run, tmp_path):
    """A review in which the first 60 singlets alone have a type."""
    singlets = Review(run).barcodes
    types = {b: "Mono" if at < 8 else "DC" for at, b in enumerate(singlets[:60])}
    return Review(run, cell_types=write_types(tmp_path / "t.csv", types)), singlets


def test_cells_with_no_type_have_a_row_and_can_be_left_out(partly_typed):
    review, singlets = partly_typed
    rows = {row.name: row.kept for row in review.tally.cell_types}
    assert rows == {"DC": 52, "Mono": 8, "no type": len(singlets) - 60}
    assert review.cut(exclude_cell_types=["DC", "no type"]).barcodes == singlets[:8]
    assert review.figure("rho_rna_by_cell_type").layout.yaxis.ticktext == tuple(rows)


def test_cells_with_no_type_are_not_paired_as_if_they_shared_one(partly_typed):
    review, singlets = partly_typed
    paired = set(review.matched_groups()["barcode"])
    assert paired
    assert paired <= set(singlets[:60])


def test_cells_with_no_type_keep_their_part_of_the_soup(partly_typed, run):
    review, _ = partly_typed
    singlets, profiles = review.table.query("call == 'singlet'"), load_profiles(run.folder)["rna"]
    untyped = singlets["cluster"].isna().groupby(run.droplets["cluster"]).mean()
    shares = untyped[list(profiles.groups)].to_numpy() * profiles.sources
    figure = review.figure("soup_rna")
    (bar,) = (bar for bar in figure.data if bar.name == "no type")
    assert bar.x == pytest.approx(shares @ profiles.own[:, top_features(profiles)], abs=1e-6)
    assert f"the cells with no type, at {shares.sum():.0%}" in figure.layout.title.subtitle.text


def test_a_colour_means_one_source_in_both_modalities(tmp_path):
    groups = tuple(f"cluster {n}" for n in range(1, 13))
    run = make_run(tmp_path, cluster=np.resize(np.array(groups, object), 400))
    own, rising = np.full((12, 40), 1 / 40), np.arange(1, 13) / 78
    sources = {"rna": rising, "atac": np.roll(rising, 3)}
    save_profiles({m: Profiles(own[0], groups, own, s) for m, s in sources.items()}, tmp_path)
    bars = [bar for m in sources for bar in Review(run).figure(f"soup_{m}").data]
    names, colours = {bar.name for bar in bars}, {bar.marker.color for bar in bars}
    assert len({(bar.name, bar.marker.color) for bar in bars}) == len(names) == len(colours) == 9
