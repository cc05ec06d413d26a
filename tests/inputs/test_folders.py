"""Giving each file its role, and finding a pipeline's files."""

import gzip

import pytest
from click.testing import CliRunner

from ambiscope.base.user_files.folders import inputs_from
from ambiscope.base.user_files.roles import HEAD_BYTES, role_of
from ambiscope.cli import main
from ambiscope.core.checks.combination import paths_by_role
from tests.inputs.pool import GENE_ROWS, refusal, write_h5

GTF = b'#!genome\nchr1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "g";\n'
BED = b"# id=x\nchr1\t5\t90\nchr1\t100\t200\n"
MTX = ("matrix.mtx.gz", "barcodes.tsv.gz", "features.tsv.gz")


@pytest.fixture(scope="module")
def contents(pool, files, atac_bam, tmp_path_factory):
    matrix = write_h5(
        tmp_path_factory.mktemp("h5") / "a", pool.gene_counts(), pool.barcodes, GENE_ROWS
    )
    return {
        "rna_bam": files["rna_bam"].read_bytes(),
        "atac_bam": atac_bam.read_bytes(),
        "vcf": files["vcf"].read_bytes(),
        "gtf": GTF,
        "peaks": BED,
        "matrix": matrix.read_bytes(),
        "barcodes": "\r\n".join(["Barcode", *pool.cells]).encode("utf-16"),
        "donor_list": b"ann\nbob\n",
        "cell_types": "".join(["barcode,cell_type\n", *(f"{c},T\n" for c in pool.cells)]).encode(),
        "barcode_map": b"barcode,gex_barcode,atac_barcode\n" + b"ACGTACGTAC-1," * 3,
        "fragments": b"chr1\t5\t90\tACGTACGTACGT-1\t2\n",
        "reference": b">chr1\nACGT\n",
    }


def test_roles_by_content(contents):
    for role, data in contents.items():
        assert role_of("unnamed", data[:5000]) == role
        if not role.endswith("bam"):
            assert role_of("unnamed", gzip.compress(data)) == role
    assert role_of("hg38-blacklist.bed", BED) == "exclude"
    for other in (b"", b"\x89PNG\r\n\0\0", b"ACGTACGTACGT-1\t5\t90\n", b"name,vcf\na,b\n"):
        assert role_of("unnamed", other) is None


def test_roles_of_public_files(public_data):
    for name, role in {
        "bams/cellranger_atac.bam": "atac_bam",
        "bams/cellranger_gex.bam": "rna_bam",
        "bams/starsolo.bam": "rna_bam",
        "dropseq-doublet/reads.bam": "rna_bam",
        "bams/cropped_testing.narrowPeak": "peaks",
        "bams/mm10_genes.gtf": "gtf",
        "vcfs/hapmap_r22.chr20.CEU.hg38.bcf": "vcf",
        "pbmc4k/clusters.tsv": "cell_types",
        "hgmm100/species_truth.tsv": None,
    }.items():
        assert role_of("unnamed", (public_data / name).read_bytes()[:HEAD_BYTES]) == role, name


def folder_of(*parents):
    return {f"{parent}/{name}": "barcodes" for parent in parents for name in MTX}


# What each pipeline writes, as the kind of content by path; then the paths that are to be found.
LAYOUTS = {
    "count": (
        {
            "outs/possorted_genome_bam.bam": "rna_bam",
            "outs/possorted_genome_bam.bam.bai": "gtf",
            "outs/raw_feature_bc_matrix.h5": "matrix",
            "outs/filtered_feature_bc_matrix.h5": "matrix",
            "outs/molecule_info.h5": "matrix",
            "outs/analysis/clustering/graphclust/clusters.csv": "cell_types",
            "SC_RNA_COUNTER_CS/fork0/files/possorted_genome_bam.bam": "rna_bam",
            "_tags": "donor_list",
        }
        | folder_of("outs/raw_feature_bc_matrix", "outs/filtered_feature_bc_matrix"),
        {"rna_bam": ["outs/possorted_genome_bam.bam"], "matrix": ["outs/raw_feature_bc_matrix.h5"]},
    ),
    "only filtered": (
        {"outs/filtered_feature_bc_matrix.h5": "matrix", "outs/filtered_tf_bc_matrix.h5": "matrix"}
        | folder_of("outs/filtered_feature_bc_matrix"),
        {"matrix": ["outs/filtered_feature_bc_matrix.h5"]},
    ),
    "only filtered folders": (
        folder_of(*(f"Solo.out/{kind}/filtered" for kind in ("Gene", "GeneFull", "Velocyto"))),
        {"matrix": ["Solo.out/GeneFull/filtered"]},
    ),
    "arc": (
        {
            "gex_possorted_bam.bam": "rna_bam",
            "atac_possorted_bam.bam": "atac_bam",
            "atac_peaks.bed": "peaks",
            "per_barcode_metrics.csv": "barcode_map",
            "gex_molecule_info.h5": "matrix",
            "raw_feature_bc_matrix.h5": "matrix",
            "analysis/tf_analysis/peak_motif_mapping.bed": "peaks",
        },
        {
            "rna_bam": ["gex_possorted_bam.bam"],
            "atac_bam": ["atac_possorted_bam.bam"],
            "peaks": ["atac_peaks.bed"],
            "barcode_map": ["per_barcode_metrics.csv"],
            "matrix": ["raw_feature_bc_matrix.h5"],
        },
    ),
    "atac": (
        {"possorted_bam.bam": "atac_bam", "peaks.bed": "peaks", "peak_motif_mapping.bed": "peaks"}
        | {
            f"raw_peak_bc_matrix/{name}": "peaks"
            for name in ("matrix.mtx", "barcodes.tsv", "peaks.bed")
        },
        {
            "atac_bam": ["possorted_bam.bam"],
            "peaks": ["peaks.bed"],
            "matrix": ["raw_peak_bc_matrix"],
        },
    ),
    "starsolo": (
        {
            "s_Aligned.sortedByCoord.out.bam": "rna_bam",
            "s_Aligned.toTranscriptome.out.bam": "rna_bam",
            "s_SJ.out.tab": "peaks",
        }
        | folder_of(
            *(
                f"s_Solo.out/{kind}/{part}"
                for kind in ("Gene", "GeneFull", "SJ")
                for part in ("raw", "filtered")
            )
        ),
        {"rna_bam": ["s_Aligned.sortedByCoord.out.bam"], "matrix": ["s_Solo.out/GeneFull/raw"]},
    ),
    "dropped together": (
        {
            "a": "atac_bam",
            "b": "rna_bam",
            "c": "vcf",
            "d": "vcf",
            "e": "barcodes",
            "vireo/f": "vcf",
        },
        {"atac_bam": ["a"], "rna_bam": ["b"], "vcf": ["c", "d"], "barcodes": ["e"]},
    ),
    "a folder and a list": (
        {"outs/possorted_bam.bam": "atac_bam", "outs/x/y.csv": "barcodes", "pool": "donor_list"},
        {"atac_bam": ["outs/possorted_bam.bam"], "donor_list": ["pool"]},
    ),
    "cellsnp": (
        {
            f"x/cellSNP.{part}": "vcf"
            for part in ("base.vcf.gz", "cells.vcf.gz", "samples.tsv", "tag.AD.mtx", "tag.DP.mtx")
        },
        {"cellsnp": ["x"]},
    ),
}
for version, rest, own in (("multi", "multi/count/", "count/"), ("multi 10", "", "")):
    bams = [f"outs/per_sample_outs/{s}/{own}sample_alignments.bam" for s in "ab"]
    bams = sorted([f"outs/{rest}unassigned_alignments.bam", *bams])
    matrix = f"outs/{rest}raw_feature_bc_matrix.h5"
    others = [
        f"outs/per_sample_outs/a/{own}sample_{k}_feature_bc_matrix.h5" for k in ("raw", "filtered")
    ]
    LAYOUTS[version] = (
        dict.fromkeys(bams, "rna_bam") | dict.fromkeys([matrix, *others], "matrix"),
        {"rna_bam": bams, "matrix": [matrix]},
    )


def lay_out(folder, layout, contents):
    for name, kind in layout.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents[kind])


@pytest.mark.parametrize("name", LAYOUTS)
def test_files_are_found_at_any_depth(name, contents, tmp_path):
    layout, expected = LAYOUTS[name]
    lay_out(tmp_path / "project/run", layout, contents)
    for top in (tmp_path, tmp_path / "project/run"):
        found = paths_by_role(inputs_from(top, {}))
        assert {role: sorted(paths) for role, paths in found.items()} == {
            role: [tmp_path / "project/run" / path for path in paths]
            for role, paths in expected.items()
        }


@pytest.mark.parametrize("name", ["count", "multi", "starsolo", "dropped together"])
def test_two_libraries_are_never_merged(name, contents, tmp_path):
    for library in "ab":
        lay_out(tmp_path / library, LAYOUTS[name][0], contents)
    assert refusal(inputs_from, tmp_path, {}).code == "folder_ambiguous"


def test_flags_win_and_an_empty_folder_is_named(contents, tmp_path):
    assert refusal(inputs_from, tmp_path, {}).code == "folder_empty"
    lay_out(tmp_path, LAYOUTS["dropped together"][0], contents)
    inputs = inputs_from(tmp_path, {"vcf": ("mine.vcf",), "cellsnp": "counts"})
    assert ([path.name for path in inputs.vcf], inputs.rna_bam) == (["mine.vcf"], [])


def test_from_on_the_command_line(contents, files, tmp_path):
    lay_out(tmp_path, LAYOUTS["count"][0], contents)
    result = CliRunner().invoke(main, ["check", f"--from={tmp_path}", f"--vcf={files['vcf']}"])
    assert result.exit_code == 0
    assert "possorted_genome_bam.bam: RNA" in result.output and "A raw matrix" in result.output
