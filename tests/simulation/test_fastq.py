"""What `simulate --fastq` writes, read back as plain text. test_aligners.py aligns it."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pysam
import pytest
from click.testing import CliRunner

from ambiscope import InputError
from ambiscope.cli import main
from ambiscope.core.simulation import Scenario, molecules, read_truth, simulate
from ambiscope.core.simulation.files import BAMS, FASTA, FASTQS, GTF, VCF, WHITELIST

FLAGS = {"nuclei": 6, "depth": 400, "empties": 20, "genes": 93, "peaks": 60, "contigs": 2}
FLAGS |= {"donors": 1, "base_error": 0, "junk_share": 0, "reads_per_molecule": 1}
FLAGS |= {"atac_read_length": 120, "intergenic_share": 0.1}
EXACT = Scenario(**FLAGS)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fastq")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in FLAGS.items()]
    done = CliRunner().invoke(main, ["simulate", "--fastq", "--out", str(folder), *flags])
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture(scope="module")
def genome(pool):
    with pysam.FastaFile(str(pool / FASTA)) as fasta:
        return {name: fasta.fetch(name) for name in fasta.references}


def table(pool, name):
    return pd.read_csv(pool / "truth" / f"{name}.tsv", sep="\t")


def records(path):
    with pysam.FastxFile(str(path)) as file:
        return list(file)


def other_strand(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def features(pool, kind):
    rows = pd.read_csv(pool / GTF, sep="\t", header=None)
    rows = rows[rows[2] == kind]
    columns = {"contig": rows[0], "start": rows[3] - 1, "end": rows[4], "strand": rows[6]}
    return pd.DataFrame(columns).set_index(rows[8].str.split('"').str[1])


def variants(pool):
    """Each one's contig, place from 0, REF and ALT."""
    with pysam.VariantFile(pool / VCF) as vcf:
        snps = [(snp.contig, snp.start, *snp.alleles) for snp in vcf]
    indels = table(pool, "indels").itertuples()
    return snps + [(i.contig, i.position - 1, i.ref, i.alt) for i in indels]


def test_the_droplets_are_those_of_the_same_seed_without_fastq(pool, tmp_path):
    simulate(EXACT, 1, tmp_path, bams=False)
    truth, direct = read_truth(pool), read_truth(tmp_path)
    pd.testing.assert_frame_equal(truth.assign(barcode=truth["barcode"] + "-1"), direct)
    assert set(truth["barcode"]) <= set((pool / WHITELIST).read_text().split())
    assert not any((pool / name).exists() for name in BAMS.values())

    labels = [read.sequence for read in records(pool / FASTQS["rna"][0])]
    tags = [read.comment for read in records(pool / FASTQS["atac"][1])]
    for m, barcodes in {"rna": [s[:16] for s in labels], "atac": [s[5:] for s in tags]}.items():
        reads = pd.Series(barcodes).value_counts().reindex(truth["barcode"], fill_value=0)
        assert reads.tolist() == truth[f"n_{m}"].tolist()


def test_the_genome_fits_the_variants_and_the_genes(pool, genome):
    assert all(genome[contig].startswith(ref, at) for contig, at, ref, _ in variants(pool))
    motifs = set()
    for _, exons in features(pool, "exon").sort_values("start").groupby(level=0):
        contig, strand = exons.iloc[0][["contig", "strand"]]
        for start, end in zip(exons["end"][:-1], exons["start"][1:], strict=True):
            intron = genome[contig][start:end]
            intron = intron if strand == "+" else other_strand(intron)
            motifs.add(intron[:2] + intron[-2:])
    assert motifs == {"GTAG"}


def test_paralogues_are_alike_and_overlapping_genes_overlap(pool, genome):
    genes, pairs = features(pool, "gene"), table(pool, "gene_pairs")
    assert pairs["kind"].value_counts().to_dict() == {"paralogues": 4, "overlapping": 4}
    same_strand = set()
    for pair in pairs.itertuples():
        one, two = genes.loc[pair.gene], genes.loc[pair.gene2]
        if pair.kind == "paralogues":
            bases = [np.array(list(genome[g.contig][g.start : g.end])) for g in (one, two)]
            assert np.mean(bases[0] != bases[1]) == pytest.approx(pair.divergence, rel=0.4)
        else:
            assert one.contig == two.contig
            assert one.start < two.start < one.end
            same_strand.add(one.strand == two.strand)
    assert same_strand == {True, False}


def test_each_atac_read_is_a_stretch_of_some_haplotype(pool, genome):
    """Without errors, any 24 bases are the genome's, with or without each variant near them."""
    size, listed = 24, pd.DataFrame(variants(pool), columns=["contig", "at", "ref", "alt"])
    plain = {text[at : at + size] for text in genome.values() for at in range(len(text))}
    changed = {False: set(), True: set()}  # by whether that takes an indel
    for contig, rows in listed.sort_values("at").groupby("contig"):
        for _, near in rows.groupby((rows["at"].diff() > size + 12).cumsum()):
            first, last = max(near["at"].min() - size, 0), near["at"].max() + size + 12
            each = list(zip(near["at"], near["ref"], near["alt"], strict=True))
            for chosen in product(*([None, variant] for variant in each)):
                bases, indel = list(genome[contig][first:last]), False
                for at, ref, alt in sorted(filter(None, chosen), key=lambda v: len(v[1] + v[2])):
                    if len(ref) == len(alt):
                        bases[at - first] = alt
                    else:
                        bases[at - first] += alt[1:]
                        bases[at - first + 1 : at - first + len(ref)] = [""] * (len(ref) - 1)
                        indel = True
                text = "".join(bases)
                changed[indel] |= {text[at : at + size] for at in range(len(text))}

    known, seen, adapters = plain | changed[False] | changed[True], set(), 0
    for one, two in zip(*(records(pool / name) for name in FASTQS["atac"]), strict=True):
        assert one.name == two.name
        for read in (one, two):
            insert, *adapter = re.split("CTGTCTCTTATA", read.sequence)
            adapters += len(adapter)
            for piece in re.findall("." * size, insert if adapter else insert[:-12]):
                strands = {piece, other_strand(piece)} & known
                assert strands
                seen |= strands
    assert adapters > 10
    assert len(seen & changed[False] - plain) > 50
    assert len(seen & changed[True] - changed[False] - plain) > 10


def test_threads_do_not_change_the_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(molecules, "_BATCH", 500)
    for threads in (1, 2):
        simulate(EXACT.but(base_error=0.01), 1, tmp_path / str(threads), threads, fastq=True)
    for name in (*FASTQS["rna"], *FASTQS["atac"]):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_well_numbers_are_refused(tmp_path):
    with pytest.raises(InputError, match="not well numbers"):
        simulate(EXACT.but(barcode_style="wells"), 1, tmp_path / "pool", fastq=True)
    assert not (tmp_path / "pool").exists()
