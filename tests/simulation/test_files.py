import json
import subprocess
from collections import Counter
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pysam
import pytest
from click.testing import CliRunner

from ambiscope.base.settings import CountSettings
from ambiscope.cli import main
from ambiscope.core.counting import count_alignments
from ambiscope.core.inputs.vcf import read_sites
from ambiscope.core.simulation import (
    PRESETS,
    Scenario,
    molecules,
    read_truth,
    reads,
    simulate,
    simulate_counts,
)
from ambiscope.core.simulation.bases import LETTERS, reference_bases
from ambiscope.core.simulation.files import BAMS, GTF, MATRIX, VCF
from tests.programs import program
from tests.simulation.plain_count import as_counters, count_bam, passes, snps_of

SMALL = Scenario(
    nuclei=12,
    depth=400,
    empties=300,
    genes=80,
    peaks=60,
    contigs=3,
    reads_per_molecule=1.4,
    junk_share=0.1,
    intergenic_share=0.1,
)
ODD = SMALL.but(
    allele_quirks=True, atac_read_length=150, barcode_style="wells", extra_donors=2, mito_share=0.2
)
SEED = 3


@pytest.fixture(scope="module", params=[SMALL, ODD], ids=["usual", "odd"])
def pool(request, tmp_path_factory):
    """Made in many batches and sections, as a large pool is."""
    folder = tmp_path_factory.mktemp("pool")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(molecules, "_BATCH", 1500)
        patch.setattr(reads, "_SECTION", 1000)
        inputs = simulate(request.param, SEED, folder, threads=2)
        simulate(request.param, SEED, serial := tmp_path_factory.mktemp("serial"), threads=1)
        counts, genotypes, truth = simulate_counts(request.param, SEED)
    return SimpleNamespace(
        folder=folder, serial=serial, inputs=inputs, counts=counts, genotypes=genotypes, truth=truth
    )


def all_reads(pool, modality):
    with pysam.AlignmentFile(pool.folder / BAMS[modality]) as bam:
        return list(bam)


@pytest.mark.parametrize("modality", BAMS)
def test_a_plain_count_of_the_bam_gives_simulate_counts(pool, modality):
    peaks = pd.read_csv(pool.inputs.peaks, sep="\t", header=None).to_numpy().tolist()
    counted = count_bam(pool.folder / BAMS[modality], snps_of(pool.folder), peaks)
    assert min(map(len, counted.values())) > 10
    assert counted == as_counters(pool.counts, modality)


@pytest.mark.parametrize("gtf", [False, True], ids=["tags", "gtf"])
def test_ambiscope_counts_the_bams_as_simulate_counts_does(pool, gtf):
    inputs = pool.inputs.model_copy(update={"gtf": pool.folder / GTF if gtf else None})
    counted = count_alignments(inputs, CountSettings(), read_sites(inputs.vcf, 1)[0], threads=2)
    for modality in BAMS:
        assert as_counters(counted[modality], modality) == as_counters(pool.counts, modality)


def test_threads_do_not_change_the_files(pool):
    for name in (*BAMS.values(), VCF, "truth/droplets.tsv"):
        assert (pool.folder / name).read_bytes() == (pool.serial / name).read_bytes()


@pytest.mark.parametrize("modality", BAMS)
def test_samtools_reads_the_bam_and_its_index(pool, modality):
    def samtools(*words):
        command = [program("samtools"), *words]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert not done.stderr
        return done.stdout

    path, expected = pool.folder / BAMS[modality], all_reads(pool, modality)
    assert samtools("view", path).splitlines() == [read.to_string() for read in expected]
    in_region = [r for r in expected if r.reference_name == "chr2" and r.reference_end > 100_000]
    assert int(samtools("view", "-c", path, "chr2:100001")) == len(in_region) > 0


def test_rna_reads_are_spliced_clipped_duplicated_and_partly_junk(pool):
    everything = all_reads(pool, "rna")
    sound = list(filter(passes, everything))
    tags = "NH HI AS nM RG RE xf CR CY CB UR UY UB".split()  # noqa: SIM905
    assert all(read.has_tag(tag) for read in sound for tag in tags)
    assert {read.get_tag("RE") for read in sound} == set("ENI")
    assert sum("S" in read.cigarstring for read in sound) == pytest.approx(len(sound) * 0.15, 0.2)
    n_molecules = pool.truth.droplets["n_rna"].sum()
    assert len(sound) == pytest.approx(1.4 * n_molecules, rel=0.05)
    assert len(everything) - len(sound) == pytest.approx(0.1 * n_molecules, rel=0.2)
    representatives = sum(read.get_tag("xf") == 25 for read in everything)
    assert representatives == pool.counts.modalities["rna"].features.counts.sum()

    gtf = pd.read_csv(pool.folder / "genes.gtf", sep="\t", header=None)
    exons = gtf[gtf[2] == "exon"].sort_values([0, 3])
    introns = set(zip(exons[0], exons[4], exons[3].shift(-1) - 1, strict=True))
    spliced = [(r.reference_name, *r.get_blocks()) for r in sound if "N" in r.cigarstring]
    assert len(spliced) > 100
    assert {(contig, first[1], second[0]) for contig, first, second in spliced} <= introns


def test_atac_mates_agree_with_each_other_and_with_the_genome(pool):
    mapped = [read for read in all_reads(pool, "atac") if not read.is_unmapped]
    by_name = {(read.query_name, read.is_read1): read for read in mapped}
    assert len(by_name) == len(mapped)
    starts = np.cumsum([0, *mapped[0].header.lengths])
    mismatches = 0
    for read in mapped[::5]:
        mate = by_name[read.query_name, not read.is_read1]
        assert read.next_reference_start == mate.reference_start
        assert read.get_tag("MC") == mate.cigarstring
        assert (read.template_length, read.is_reverse) == (-mate.template_length, mate.is_forward)
        places = starts[read.reference_id] + np.arange(read.reference_start, read.reference_end)
        genome = LETTERS[reference_bases(places)].tobytes().decode()
        assert read.get_reference_sequence().upper() == genome
        differing = sum(a != b for a, b in zip(genome, read.query_alignment_sequence, strict=True))
        assert read.get_tag("NM") == differing
        mismatches += differing / len(genome)
    # Three in four replaced bases differ, and so do a few SNPs.
    assert 0.007 < mismatches / len(mapped[::5]) < 0.0095


def test_the_vcf_holds_the_genotypes(pool):
    with pysam.VariantFile(pool.folder / VCF) as vcf:
        assert tuple(vcf.header.samples) == pool.genotypes.donors
        written = {(r.contig, r.start): [s["GT"] for s in r.samples.values()] for r in vcf}
    sites = pool.counts.sites
    for i, probabilities in enumerate(pool.genotypes.probability):
        called = written[sites.contigs[sites.contig[i]], sites.position[i]]
        copies = [None if None in gt else 2 * sum(gt) // len(gt) for gt in called]
        assert copies == [p.argmax() if p.any() else None for p in probabilities]


def test_the_matrix_and_the_truth_tables_match_the_counts(pool):
    with h5py.File(pool.folder / MATRIX) as file:
        matrix = file["matrix"]
        barcodes = np.repeat(matrix["barcodes"][:].astype(str), np.diff(matrix["indptr"]))
        features = matrix["features/id"][:].astype(str)[matrix["indices"][:]]
        written = dict(zip(zip(barcodes, features, strict=True), matrix["data"][:], strict=True))
    expected = Counter()
    for modality in BAMS:
        for (barcode, feature, _), n in as_counters(pool.counts, modality)["features"].items():
            expected[barcode, feature] += 2 * n if modality == "atac" else n  # cut sites
    assert written == expected
    pd.testing.assert_frame_equal(
        read_truth(pool.folder), pd.DataFrame(pool.truth.droplets).fillna(np.nan), check_dtype=False
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"nuclei": 1, "depth": 1, "min_depth": 1, "empties": 0, "donors": 1, "cell_types": 1},
        {
            "donors": 128,
            "doublet_share": 1,
            "base_error": 0.5,
            "reads_per_molecule": 20,
            "depth": 1,
        },
        {"contigs": 200, "mito_share": 0, "base_error": 0, "junk_share": 1, "atac_read_length": 36},
        {"sites_only": True, "allele_quirks": True, "contigs": 1, "cell_variation": 3},
    ],
)
def test_the_ends_of_the_ranges_give_sound_files(tmp_path, changes):
    inputs = simulate(SMALL.but(**{"nuclei": 2, "empties": 20} | changes), SEED, tmp_path)
    truth = read_truth(tmp_path).set_index("barcode")
    for modality, name in BAMS.items():
        totals = count_bam(tmp_path / name, snps_of(tmp_path), [])["total"]
        assert totals == +Counter(truth[f"n_{modality}"].to_dict())
    assert inputs.vcf == [tmp_path / VCF]


def test_flags_change_the_preset(tmp_path):
    flags = "--preset rough --seed 0 --nuclei 3 --donors 3 --empties 0 --genes 50 --modalities rna"
    done = CliRunner().invoke(main, ["simulate", *flags.split(), "--out", str(tmp_path / "x")])
    assert done.exit_code == 0, done.output
    recipe = json.loads((tmp_path / "x/truth/scenario.json").read_text())
    changes = {"nuclei": 3, "donors": 3, "empties": 0, "genes": 50, "modalities": "rna"}
    assert (recipe["seed"], Scenario(**recipe["scenario"])) == (0, PRESETS["rough"].but(**changes))
    assert len(read_truth(tmp_path / "x")) == 3
    assert not (tmp_path / "x" / BAMS["atac"]).exists()


def test_mixed_pools_undo_the_presets_soup_by_condition(tmp_path):
    flags = "--preset study --mixed-pools --libraries 2 --people 8 --donors 4 --swaps 0 --nuclei 8"
    flags += " --dropouts 0 --strangers 0 --wrong-sexes 0 --empties 0 --genes 50 --depth 300"
    done = CliRunner().invoke(main, ["simulate", *flags.split(), "--out", str(tmp_path / "x")])
    assert done.exit_code == 0, done.output
    assert len((tmp_path / "x/sheet.tsv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--nuclei 0", "nuclei cannot be 0"),
        ("--donors 2 --missing-donors 2", "missing-donors"),
        ("--preset real-cells", "--source-matrix"),
    ],
)
def test_bad_flags_get_one_message_and_no_folder(tmp_path, flags, named):
    done = CliRunner().invoke(main, ["simulate", *flags.split(), "--out", str(tmp_path / "x")])
    assert done.exit_code == 1
    assert named in done.output
    assert len(done.output) < 200
    assert not any(tmp_path.iterdir())
