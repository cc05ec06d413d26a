"""The molecules inside features, on which rho is measured, are those that get corrected."""

import numpy as np
import pytest

from ambiscope.base.counts import OUTSIDE
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.folders import inputs_from
from ambiscope.core.gather import gather
from tests.counting.files import write_bed, write_gtf
from tests.inputs.pool import CONTIGS, GENE_ROWS, GENES, codes, dense, write_h5, write_mtx

# Of every ten SNPs, so many lie in exons, in introns and between genes.
REGIONS = "EEEENNNNII"
TAGS = {
    "Cell Ranger, exons": lambda gene, region: [
        f"RE:A:{region}",
        *[f"GX:Z:{gene}"] * (region == "E"),
    ],
    "Cell Ranger": lambda gene, region: [f"RE:A:{region}", *[f"GX:Z:{gene}"] * (region != "I")],
    "STARsolo Gene": lambda gene, region: [f"GX:Z:{gene if region == 'E' else '-'}"],
    "STARsolo GeneFull": lambda gene, region: [f"GX:Z:{gene if region != 'I' else '-'}"],
}


def write_reads(pool, path, tags):
    def extra(number, site, start):
        return [f"UB:Z:{number:08d}", *TAGS[tags](GENES[site % 12], REGIONS[site % 10])], {}

    return pool._write(path, pool.molecules, extra, CONTIGS, str)


def counts_in(pool, regions):
    counts = np.zeros((len(pool.barcodes), len(GENES)), np.int32)
    row = {barcode: n for n, barcode in enumerate(pool.barcodes)}
    for barcode, site, _ in pool.molecules:
        counts[row[barcode], site % 12] += REGIONS[site % 10] in regions
    return counts


def records_inside(pool, counts, modality):
    """The VCF record of each molecule that is inside features."""
    molecules, sites = counts.modalities[modality].molecules, counts.sites
    index = {(r.contig, r.position - 1): n for n, r in enumerate(pool.records)}
    inside = molecules.site[molecules.feature != OUTSIDE]
    return [index[sites.contigs[sites.contig[s]], sites.position[s]] for s in inside]


def regions_inside(pool, found):
    regions = [REGIONS[n % 10] for n in records_inside(pool, found.counts, "rna")]
    return {region: regions.count(region) for region in set(regions)}


@pytest.mark.parametrize(
    ("tags", "regions", "with_matrix"),
    [
        ("Cell Ranger, exons", "E", False),
        ("Cell Ranger, exons", "E", True),
        ("Cell Ranger", "E", True),
        ("Cell Ranger", "EN", True),
        ("STARsolo Gene", "E", True),
    ],
)
def test_only_what_is_counted_is_inside(tags, regions, with_matrix, pool, gathered, tmp_path):
    matrix = write_h5(tmp_path / "a.h5", counts_in(pool, regions), pool.barcodes, GENE_ROWS)
    bam = write_reads(pool, tmp_path / "a.bam", tags)
    found = gathered(rna_bam=bam, matrix=matrix if with_matrix else None)
    expected = {region: counts_in(pool, region).sum() for region in regions}
    assert regions_inside(pool, found) == pytest.approx(expected, rel=0.1)  # some SNPs are dropped
    assert "matrix_molecules" not in codes(found.checks, "warning")


def test_genefull_beside_the_tags_of_gene(pool, files, tmp_path):
    write_reads(pool, tmp_path / "Aligned.sortedByCoord.out.bam", "STARsolo Gene")
    for feature, regions in (("Gene", "E"), ("GeneFull", "EN")):
        folder = tmp_path / "Solo.out" / feature / "raw"
        write_mtx(folder, counts_in(pool, regions), pool.barcodes, GENE_ROWS)
    found = gather(inputs_from(tmp_path, {"vcf": files["vcf"]}), Settings(), 1)
    inside, full = regions_inside(pool, found), counts_in(pool, "EN").sum()
    assert dense(found.counts.modalities["rna"]).sum() == full
    exonic = counts_in(pool, "E").sum() / full
    assert inside["E"] / sum(inside.values()) == pytest.approx(exonic, abs=0.01)


def test_tags_that_cannot_tell_exons_raise_an_alert_and_a_gtf_mends_it(pool, gathered, tmp_path):
    given = {
        "rna_bam": write_reads(pool, tmp_path / "a.bam", "STARsolo GeneFull"),
        "matrix": write_h5(tmp_path / "a.h5", counts_in(pool, "E"), pool.barcodes, GENE_ROWS),
    }
    assert "matrix_molecules" in codes(gathered(**given).checks, "warning")
    spans = {"E": [(-20, 20)], "N": [(-99, -90), (90, 99)]}
    genes = [
        (f"g{n}", r.contig, "+", [(r.position + a, r.position + b) for a, b in spans[region]])
        for n, r in enumerate(pool.records)
        if (region := REGIONS[n % 10]) in spans
    ]
    found = gathered(**given, gtf=write_gtf(tmp_path / "a.gtf", genes))
    assert regions_inside(pool, found).keys() == {"E"}
    assert "matrix_molecules" not in codes(found.checks, "warning")


def peaks_at(pool, records):
    return [
        (r.contig, r.position - 50, r.position + 150) for r in (pool.records[n] for n in records)
    ]


@pytest.fixture(scope="module")
def arc(pool, tmp_path_factory):
    """A folder whose peaks lie on every third SNP."""
    folder, peaks = tmp_path_factory.mktemp("outs"), peaks_at(pool, range(0, 240, 3))
    pool.write_rna(folder / "gex_possorted_bam.bam")
    pool.write_atac(folder / "atac_possorted_bam.bam")
    write_bed(folder / "atac_peaks.bed", peaks)
    counts = np.zeros((len(pool.barcodes), 240), np.int32)
    for barcode, site, _ in pool.fragments:
        counts[pool.barcodes.index(barcode), site] += 1
    features = GENE_ROWS + [(f"{c}:{a}-{b}",) * 2 + ("Peaks",) for c, a, b in peaks]
    both = np.hstack([pool.gene_counts(), counts[:, ::3]])
    write_h5(folder / "raw_feature_bc_matrix.h5", both, pool.barcodes, features)
    return folder


def test_a_folders_genes_go_with_the_users_peaks(arc, pool, files, tmp_path):
    peaks = peaks_at(pool, range(0, 240, 4))
    given = {"vcf": files["vcf"], "peaks": write_bed(tmp_path / "mine.bed", peaks)}
    found = gather(inputs_from(arc, given), Settings(), 1)
    rna, atac = found.counts.modalities.values()
    assert rna.features.names == tuple(name for _, name, _ in GENE_ROWS)
    assert set(atac.features.ids) == {f"{c}:{a}-{b}" for c, a, b in peaks}
    assert dense(atac).sum() == sum(site % 4 == 0 for _, site, _ in pool.fragments)
    assert {n % 4 for n in records_inside(pool, found.counts, "atac")} == {0}
    assert "own_peaks" in codes(found.checks, "fine")


def test_a_matrixs_peaks_need_no_bed(arc, pool, files):
    inputs = inputs_from(arc, {"vcf": files["vcf"]})
    with_bed, without = (
        gather(given, Settings(), 1).counts.modalities["atac"].molecules.feature
        for given in (inputs, inputs.model_copy(update={"peaks": None}))
    )
    assert 0.25 < (with_bed != OUTSIDE).mean() < 0.4
    assert np.array_equal(with_bed, without)


def test_overlapping_peaks_in_both_the_bed_and_the_matrix_are_the_same(arc, pool, files, tmp_path):
    peaks = peaks_at(pool, range(0, 240, 3))
    contig, start, end = peaks[0]
    peaks.append((contig, start + 10, end + 10))
    counts = np.zeros((len(pool.barcodes), 241), np.int32)
    for barcode, site, _ in pool.fragments:
        counts[pool.barcodes.index(barcode), site] += 1
    features = [(f"{c}:{a}-{b}",) * 2 + ("Peaks",) for c, a, b in peaks]
    inputs = Inputs(
        atac_bam=arc / "atac_possorted_bam.bam",
        vcf=files["vcf"],
        peaks=write_bed(tmp_path / "peaks.bed", peaks),
        matrix=write_h5(tmp_path / "a.h5", counts[:, ::3], pool.barcodes, features),
    )
    found = gather(inputs, Settings(), 1)
    assert found.counts.modalities["atac"].features.ids == tuple(row[0] for row in features)
    assert {n % 3 for n in records_inside(pool, found.counts, "atac")} == {0}
    assert "file_unused" not in codes(found.checks, "warning")
