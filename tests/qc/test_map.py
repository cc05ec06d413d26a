"""A map's colours and lassos, and clusters' markers and names, on runs with made-up coordinates."""

import json
import shutil

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.path import Path as Polygon

import ambiscope
from ambiscope import InputError, Review
from ambiscope.base.map_file import MAP
from ambiscope.cli import main
from ambiscope.core.cell_types import layout
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.lassos import within
from ambiscope.qc.markers import GroupCounts
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.selection import StudySelection
from ambiscope.server.app import create_app
from ambiscope.store import accounts, results, shares
from ambiscope.store.database import open_store
from tests.qc.runs import add_map, make_numbered_run, make_run
from tests.qc.studies import make_study
from tests.qc.test_routes import client_of
from tests.service.servers import PASSWORD, isolated_config

# Droplets lie on whole numbers from 0 to 19, so none is near an edge of these.
LEFT = [(-1, -1), (4.5, -1), (4.5, 20), (-1, 20)]
LOW = [(-1, -1), (20, -1), (20, 2.5), (-1, 2.5)]


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """A run with a map, and its droplets with their places."""
    run = make_numbered_run(tmp_path_factory.mktemp("mapped"), 3, features=True)
    table = run.droplets.assign(x=np.arange(400) % 20, y=np.arange(400) // 20)
    table.loc[table.call == "empty", ["x", "y"]] = np.nan
    add_map(run)
    return run.folder, table


def singlets(table, condition):
    return list(table.query(f"call == 'singlet' and ({condition})").barcode)


def command(*words):
    done = CliRunner().invoke(main, [*map(str, words)])
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_inside_of_any_outline_is_as_matplotlib_finds_it():
    rng = np.random.default_rng(0)
    points = rng.integers(4000, size=(2000, 2))
    for corners in (rng.integers(-500, 4500, (n, 2)) for n in (3, 7, 40)):  # these cross themselves
        expected = Polygon(corners).contains_points(points)
        assert expected.any()
        assert (within(tuple(corners.ravel().tolist()), points) == expected).all()


def test_lassos_drop_or_keep_and_those_that_keep_add_up(mapped):
    folder, table = mapped
    review = Review(folder)
    assert list(review.lasso(LEFT).barcodes) == singlets(table, "x > 4")
    kept = review.lasso(LEFT, keep=True)
    assert list(kept.lasso(LOW, keep=True).barcodes) == singlets(table, "x < 5 or y < 3")
    assert list(kept.lasso(LOW).barcodes) == singlets(table, "x < 5 and y > 2")
    with pytest.raises(ValueError, match="corners"):
        review.lasso(LEFT[:2])


def test_an_exported_lasso_needs_no_map_and_cuts_no_other_library(mapped, tmp_path):
    folder, table = mapped
    cut = Review(folder).lasso(LEFT)
    file = cut.export("cutoffs.json", tmp_path / "cutoffs.json")
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("analyses"))
    assert command("filter", bare, "--cutoffs", file).split() == singlets(table, "x > 4")
    with pytest.raises(InputError, match="drawn on a map that this run does not have"):
        Review(bare, cut.cutoffs)
    other = make_run(tmp_path / "other", features=False, seed=9)
    assert list(Review(other, file).barcodes) == list(Review(other).barcodes)
    assert "another map" in Review(other, file).tally.warnings[0]
    (lasso,) = json.loads(file.read_text())["lassos"]
    with pytest.raises(InputError, match="damaged"):
        Review(bare, Cutoffs(lassos=[lasso[:-8]]))


def test_exports_hold_the_map(mapped, tmp_path):
    folder, table = mapped
    cut = Review(folder).lasso(LEFT)
    data = anndata.read_h5ad(cut.export("filtered.h5ad", tmp_path / "kept.h5ad"))
    places = table.set_index("barcode")[["x", "y"]]
    np.testing.assert_array_equal(data.obsm["X_umap"], places.loc[singlets(table, "x > 4")])
    exported = pd.read_csv(cut.export("map.csv", tmp_path / "map.csv"), index_col=0)
    np.testing.assert_array_equal(exported, places.dropna())
    report = cut.export("report.html", tmp_path / "report.html").read_text()
    assert "Cluster on the map" in report
    assert "outside 1 region drawn by hand" in report


def test_dropped_droplets_are_grey_in_a_figure(mapped):
    folder, table = mapped
    figure = Review(folder).cut(max_rho_rna=0.1, keep_missing=True).map("donor")
    drawn = {trace.name: set(zip(trace.x, trace.y, strict=True)) for trace in figure.data}
    kept = table.query("call == 'singlet' and not rho_rna > 0.1")
    for name, own in [
        *kept.groupby("donor"),
        ("dropped", table.drop(kept.index).dropna(subset="x")),
    ]:
        assert drawn.pop(name) == set(zip(own.x, own.y, strict=True))
    assert not drawn


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",tSNE_1,tSNE_2,umap_1,umap_2,umap_3", "{b},0,0,{x}.5,{y},0"),  # Seurat
        ("Barcode\tX Coordinate\tY Coordinate", "{b}\t{x}.5\t{y}"),  # Loupe
        (",0,1", "{b},{x}.5,{y}"),  # pandas, from scanpy
        ("y;cell;n_genes;x", "{y};{b};7;{x},5"),
        ("", "{b},{x}.5,{y}"),
    ],
)
def test_a_users_coordinates_take_the_place_of_the_umap(mapped, tmp_path, header, row):
    folder, table = mapped
    some = table.query("call == 'singlet'")[::-1]
    rows = [row.format(b=b, x=at, y=-at) for at, b in enumerate(some.barcode)]
    (tmp_path / "own.csv").write_text("\n".join([header, *rows]))
    out = tmp_path / "map.csv"
    command("export", folder, "map.csv", "--coordinates", tmp_path / "own.csv", "--out", out)
    found = pd.read_csv(out, index_col=0).loc[some.barcode]
    assert found.to_numpy().tolist() == [[at + 0.5, -at] for at in range(len(some))]


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [("barcode,n_genes,n_counts", "{},1,2", "not clear"), ("barcode,x,y", "{},1,2", "'#REF!'")],
)
def test_doubtful_coordinates_are_refused(mapped, tmp_path, header, row, cause):
    folder, table = mapped
    rows = [*map(row.format, table.barcode[1:]), f"{table.barcode[0]},1,#REF!"]
    (tmp_path / "own.csv").write_text("\n".join([header, *rows]))
    with pytest.raises(InputError, match=cause):
        Review(folder, coordinates=tmp_path / "own.csv")


def test_a_damaged_map_is_named(mapped, tmp_path):
    folder = shutil.copytree(mapped[0], tmp_path / "run")
    (folder / "analyses" / MAP).write_bytes(b"PK")
    with pytest.raises(InputError, match=r"map\.npz is damaged"):
        Review(folder).map()


def test_a_run_of_few_cells_gets_a_map_and_one_with_no_counts_is_told_why(run_of, tmp_path):
    run = make_run(tmp_path, 25, call_shares=(0.9, 0, 0.1, 0))
    cells = list(run.droplets.query("call != 'empty'").barcode)
    assert command("map", tmp_path).startswith(f"{len(cells)} droplets are on the map")
    assert list(ambiscope.make_map(tmp_path).barcode) == cells
    for shape, cause in (("cellsnp", "no cells with gene"), ("one droplet", "too few cells")):
        with pytest.raises(InputError, match=cause):
            ambiscope.make_map(run_of(shape).folder)


def test_cells_beyond_the_sample_land_on_an_island_and_not_between(monkeypatch):
    monkeypatch.setattr(layout, "_umap", lambda points, *_: np.sign(points) * 10)
    points = np.column_stack([np.linspace(-1, 1, 200), np.ones(200)]).astype(np.float32)
    places = layout.laid_out(points, np.arange(0, 200, 3))
    assert places[:, 0].tolist() == sorted(places[:, 0].tolist())
    assert set(places[:, 0].tolist()) == {-10, 10}


def test_markers_come_from_corrected_counts_and_noise_makes_none():
    rng = np.random.default_rng(0)
    mean = np.full((2, 3, 200), 2.0)
    mean[:, 0, 5], mean[:, 0, 6], mean[:, 1, 7], mean[0, 2, 8] = 8, 30, 20, 20
    cells = rng.poisson(mean, (100, *mean.shape))
    counts = GroupCounts("rna", ("a", "b", "c"), np.full(3, 100), cells.sum(0), (cells > 0).sum(0))
    assert counts.markers(10) == [[6, 5], [7], []]
    assert counts.merged(["x", "y", "x"]).markers(10) == [[6, 5], [7]]


def test_clusters_of_one_name_are_merged_and_one_that_was_left_out_stays_out(mapped):
    folder, table = mapped
    names = {"cluster 1": "T", "cluster 3": "T"}
    named = Review(folder).cut(exclude_cell_types=["cluster 1"]).name_clusters(names)
    assert list(named.barcodes) == singlets(table, "cluster != 'cluster 1'")
    flags = [word for pair in names.items() for word in ("--name-cluster", *pair)]
    kept = command("filter", folder, *flags, "--exclude-cell-types", "T")
    assert kept.split() == singlets(table, "cluster == 'cluster 2'")
    with pytest.raises(InputError, match="no cluster 'cluster 4'"):
        named.name_clusters({"cluster 4": "B"})


@pytest.fixture
def served(mapped, tmp_path):
    """Clients of an owner and a reader, and the run's address."""
    store = open_store(isolated_config(data_dir=tmp_path / "data", min_free_gb=0))
    users = [accounts.add_user(store, name, PASSWORD) for name in ("ann", "bob")]
    run = results.add_run(store, users[0], mapped[0], "A run")
    shares.share(store, run, "bob")
    app = create_app(store)
    yield *(client_of(app, user) for user in users), f"/api/runs/{run.id}"
    store.engine.dispose()


def test_the_map_over_http(served, mapped):
    owner, reader, url = served
    table = mapped[1]
    shown = table.dropna(subset="x")
    places = reader.get(f"{url}/map").json()["places"]
    np.testing.assert_allclose(places["x"], shown.x * 4000 / 19, atol=0.5)
    cutoffs = {"lassos": [f"drop.{places['mark']}_-9_-9_950_-9_950_4009_-9_4009"]}
    kept = reader.post(f"{url}/map/kept", json={"cutoffs": cutoffs}).json()["kept"]
    assert list(shown.barcode[[each == "1" for each in kept]]) == singlets(table, "x > 4")
    link = reader.get(f"{url}/exports/barcodes.txt", params={"cutoffs": json.dumps(cutoffs)})
    assert link.text.split() == singlets(table, "x > 4")
    cut_short = {"lassos": [cutoffs["lassos"][0][:25]]}
    assert reader.post(f"{url}/map/kept", json={"cutoffs": cut_short}).status_code == 422

    by_rho = reader.get(f"{url}/map/colours?by=rho_rna").json()
    colours = pd.Series(by_rho["layers"][0]["colours"], shown.index)
    assert list(colours == len(by_rho["palette"]) - 1) == list(shown.rho_rna.isna())
    assert colours[shown.rho_rna.sort_values().index].is_monotonic_increasing
    raw, corrected = reader.get(f"{url}/map/colours?feature=rna9").json()["layers"]
    removed = np.subtract(raw["colours"], corrected["colours"])  # this run's correction halves
    assert list(removed > 0) == [colour > 0 for colour in raw["colours"]]
    assert reader.get(f"{url}/map/colours?by=barcode").status_code == 422

    names = {"names": {"cluster 1": "<b>T", "cluster 2": "<b>T"}}
    assert reader.patch(f"{url}/clusters", json=names).status_code == 403
    owner.patch(f"{url}/clusters", json=names).raise_for_status()
    by_type = reader.get(f"{url}/map/colours?by=cluster").json()
    assert by_type["names"] == ["<b>T", "cluster 3"]
    clusters = reader.get(f"{url}/clusters").json()
    assert [each["cell_type"] for each in clusters] == ["<b>T", "<b>T", "cluster 3"]
    owner.patch(f"{url}/clusters", json={"names": dict.fromkeys(names["names"])})
    assert owner.get(f"{url}/tables").json() == []


def test_a_lasso_cuts_only_its_own_library_of_a_study(mapped, tmp_path):
    folder, table = mapped
    other = make_run(tmp_path / "other", seed=9)
    study = make_study(tmp_path / "study", {"one": folder, "two": other.folder}, {})
    cutoffs = StudyCutoffs(lassos=Review(folder).lasso(LEFT).selection.exported.lassos)
    parts = StudySelection(study, cutoffs).parts
    assert list(table.barcode[parts["one"].kept]) == singlets(table, "x > 4")
    assert list(parts["two"].kept) == list(other.droplets.call == "singlet")
