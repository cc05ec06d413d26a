"""Real hashtags against genetic donors, and real antibodies against what cells express."""

import numpy as np
import pandas as pd
import pytest

import ambiscope
from ambiscope.core.model.surface.staining import Staining
from ambiscope.qc.integrity import check_run
from tests.surface import real
from tests.surface.pools import tags_alone


def test_tags_alone_beat_the_peer_and_their_posteriors_hold(public_data, tmp_path):
    gains, claimed, right = [], [], []
    for name, peer in real.PEER.items():
        counts, truth = real.capture(public_data, name)
        run = ambiscope.run(
            hashtags=public_data / "hashtags" / f"{name}.csv.gz", out=tmp_path / name
        )
        called = real.singlets(run.droplets)
        gains.append(real.f_score(called, truth, counts.columns) - peer)
        assert run.summary.alerts == []
        known = called.index[truth[called.index] != "unassigned"]
        claimed += run.droplets.set_index("barcode").p_sample[known].tolist()
        right += (called[known] == truth[known]).tolist()
    assert min(gains) >= 0
    assert np.mean(gains) >= 0.02
    bins = pd.DataFrame({"claimed": claimed, "right": right})
    bins = bins.groupby(np.digitize(claimed, [0.7, 0.9])).mean()
    assert (bins.claimed - bins.right).abs().max() < 0.08


def test_a_capture_can_be_made_harder(public_data):
    for name, counts, truth in real.harder(*real.capture(public_data, "lung1")):
        staining = Staining.of(counts.to_numpy(np.int32))
        posterior = pd.DataFrame(
            staining.alone(counts.to_numpy())[1][:, :-2], counts.index, counts.columns
        )
        called = posterior.idxmax(axis=1)[posterior.max(axis=1) > 0.5]
        assert real.f_score(called, truth, counts.columns) > (0.8 if "empty" in name else 0.88), (
            name
        )
        assert (~called.isin(set(truth))).sum() < 5, name
        assert (truth[called.index] == "empty").mean() < 0.01, name


def test_lineage_markers_leave_the_wrong_cells_and_stay_in_their_own(public_data, tmp_path):
    cells, empties = real.antibodies(public_data)
    pd.concat([cells, empties]).to_csv(tmp_path / "adt.csv")
    run = ambiscope.run(antibodies=tmp_path / "adt.csv", captures="none", out=tmp_path / "run")
    check_run(run)
    assert cells.index.isin(run.droplets.barcode).mean() > 0.98
    assert empties.index.isin(run.droplets.barcode).mean() < 0.04
    assert run.droplets["aggregate"].sum() < 3
    kept = real.kept_shares(cells, real.corrected_table(run.folder))
    assert max(kept["CD3 in B"], kept["CD19 in T"]) <= 0.3
    assert min(kept["CD3 in T"], kept["CD19 in B"]) >= 0.9


def test_weak_real_cells_are_found_among_deep_empty_droplets(public_data):
    counts, truth = (each[::4] for each in real.capture(public_data, "lung3"))
    counts, truth = real.among_empties(counts, truth, np.random.default_rng(0), 5)
    score = real.f_score(tags_alone(counts), truth, counts.columns)
    assert score > real.taught_score(counts, truth)


def test_a_large_samples_weak_cells_pass_neither_for_soup_nor_for_other_samples(public_data):
    counts, truth = real.capture(public_data, "lung2")
    tag = "BAL 15"  # five times its background, on nine tenths of the cells that are left
    pool, known = real.one_large_sample(counts, truth, tag, np.random.default_rng(0))
    called = tags_alone(pool)
    assert (called == tag).sum() > 0.88 * (known == tag).sum()
    assert real.f_score(called, known, counts.columns) > 0.8
    found = Staining.of(pool.to_numpy(np.int32)).background[counts.columns.get_loc(tag)]
    in_other_cells = counts[tag][truth.isin(counts.columns.drop(tag))]
    assert found == pytest.approx(in_other_cells.median(), rel=0.15)
