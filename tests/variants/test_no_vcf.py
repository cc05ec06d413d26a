"""Whole runs with no VCF, on a pool that has editing sites and paralogues."""

import gzip

import numpy as np
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run
from ambiscope.cli import main
from ambiscope.core.identity import match_learned
from ambiscope.core.inputs.vcf import read_sites
from ambiscope.core.simulation import PRESETS, read_truth, score, simulate
from ambiscope.core.simulation import pool as pools
from tests.counting.files import assert_same
from tests.variants.test_search import listed

SCENARIO = PRESETS["low"].but(
    nuclei=240, depth=1200, min_depth=500, empties=2000, donors=4, genes=200, peaks=200
)
A, G = 0, 2


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Its folder, its files, and the places that only look like SNPs."""
    make_pool, false = pools.make_pool, {}

    def with_mixtures(scenario, seed):
        made, rng = make_pool(scenario, seed), np.random.default_rng(0)
        donors = made.donors
        edited = (donors.ref == A) & (donors.alt == G)
        paralogous = (donors.position // 20_000 % 10 == 0) & ~edited
        rna, atac = (plan.variants.alt_chance for plan in made.plans)
        rna[edited], atac[edited] = rng.integers(15, 130, (edited.sum(), 1)), 0
        rna[paralogous] = atac[paralogous] = rng.integers(70, 130, (paralogous.sum(), 1))
        for kind, rows in {"edited": edited, "paralogous": paralogous}.items():
            contig, position = made.genome.locate(donors.position[rows])
            false[kind] = {
                (made.genome.contigs[c], p) for c, p in zip(contig, position, strict=True)
            }
        return made

    folder = tmp_path_factory.mktemp("no-vcf") / "pool"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ambiscope.core.simulation.files.make_pool", with_mixtures)
        return folder, simulate(SCENARIO, 3, folder), false


@pytest.fixture(scope="module")
def run(pool):
    folder, inputs, _ = pool
    flags = ["--rna-bam", inputs.rna_bam[0], "--pool-size", 4, "--out", folder.parent / "run"]
    result = CliRunner().invoke(main, ["run", *map(str, flags), "--threads", "1"])
    assert result.exit_code == 0, result.output
    return Run(folder.parent / "run")


def test_donors_and_ambient_fractions_come_from_the_reads_alone(pool, run):
    scores = score(run.droplets, read_truth(pool[0]))
    assert scores["recall"] > 0.95
    assert scores["precision"] > 0.98
    assert abs(scores["bias_rna"]) < 0.02


def test_the_methods_paragraph_says_where_the_snps_came_from(run, tmp_path):
    ambiscope.Review(run).export("methods.txt", tmp_path / "methods")
    assert "SNPs were found in the reads" in (tmp_path / "methods").read_text("utf-8")


def test_editing_and_paralogues_do_not_pass_for_snps(pool, run):
    _, inputs, false = pool
    seen, learned = (
        listed(run.counts.sites),
        listed(read_sites([run.folder / LEARNED_GENOTYPES])[0]),
    )
    for places in false.values():
        assert len(places & seen.keys()) > 40
        assert len(places & learned.keys()) < 0.02 * len(places & seen.keys())
    snps = listed(read_sites(inputs.vcf)[0])
    right = [place for place in learned if set(learned[place]) == set(snps.get(place, ""))]
    assert len(right) > max(0.97 * len(learned), 100)


def as_gvcf(vcf, sample, path):
    """One donor's records, with a block of two bases wherever they have only REF."""
    lines = gzip.decompress(vcf.read_bytes()).decode().splitlines()
    kept = [line for line in lines if line.startswith("##")]
    for line in lines[len(kept) :]:
        fields = line.split("\t")
        fields[9:] = [fields[9 + sample]]
        if fields[9] == "0/0":
            fields[4], fields[7] = "<NON_REF>", f"END={int(fields[1]) + 1}"
        kept.append("\t".join(fields))
    path.write_text("\n".join([*kept, ""]))
    return path


def test_learned_genotypes_match_a_later_vcf(pool, run, tmp_path):
    folder, inputs, _ = pool
    snps = listed(read_sites(inputs.vcf)[0])
    swapped = [snps.get(place) == bases[::-1] for place, bases in listed(run.counts.sites).items()]
    assert np.mean(swapped) > 0.1  # the commoner base is often not REF
    both = run.droplets.query("call == 'singlet'").merge(read_truth(folder), on="barcode")
    true = both.groupby("donor_x")["donor_y"].agg(lambda names: names.mode()[0]).to_dict()
    matches = match_learned(run.folder, inputs.vcf)
    assert {m.donor: m.closest for m in matches if m.verdict == "same person"} == true
    matches = match_learned(run.folder, [as_gvcf(inputs.vcf[0], 0, tmp_path / "one.g.vcf")])
    assert [true[m.donor] for m in matches if m.verdict == "same person"] == ["donor1"]


def test_stored_counts_fit_again_with_and_without_a_vcf(pool, run, tmp_path):
    folder, inputs, false = pool
    again = ambiscope.run(counts=run.folder, pool_size=4, out=tmp_path / "again")
    assert again.droplets.equals(run.droplets)
    lines = gzip.decompress(inputs.vcf[0].read_bytes()).decode().splitlines(keepends=True)
    no_snps = {(contig, str(position + 1)) for contig, position in set().union(*false.values())}
    vcf = tmp_path / "later.vcf"
    vcf.write_text("".join(line for line in lines if tuple(line.split("\t")[:2]) not in no_snps))
    named = ambiscope.run(counts=run.folder, vcf=vcf, out=tmp_path / "named")
    assert list(named.donors["status"]) == ["genotyped"] * 4
    scores = score(named.droplets, read_truth(folder))
    assert scores["recall"] > 0.95
    assert abs(scores["bias_rna"]) < 0.02
    assert named.summary.alerts == []
    assert_same(named.counts, run.counts)


def test_both_modalities_are_searched(pool, run, tmp_path):
    folder, inputs, _ = pool
    files = dict(inputs) | {"vcf": []}
    assert [f.code for f in ambiscope.check(**files, pool_size=4) if f.level != "fine"] == [
        "checked_later"
    ]
    both = ambiscope.run(**files, pool_size=4, threads=2, out=tmp_path / "both")
    assert listed(both.counts.sites).keys() > listed(run.counts.sites).keys()
    scores = score(both.droplets, read_truth(folder))
    assert scores["recall"] > 0.95
    assert abs(scores["bias_atac"]) < 0.03


def test_what_still_needs_a_vcf_says_so(pool, tmp_path):
    bam = {"rna_bam": pool[1].rna_bam, "out": tmp_path / "out"}
    beside = {"atac_cellsnp": tmp_path, "pool_size": 4}
    for verb, more in ((ambiscope.run, {}), (ambiscope.run, beside), (ambiscope.count, {})):
        with pytest.raises(InputError) as caught:
            verb(**bam, **more)
        assert caught.value.code == "no_vcf"
