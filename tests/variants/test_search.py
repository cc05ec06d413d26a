"""The pileup against a plain pysam loop, whole and in parts."""

import random
from collections import defaultdict

import pysam
import pytest

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting import plan_parts
from ambiscope.core.variants.search import search_alignments, search_part, sites_of_parts
from tests.counting.files import assert_same, by_coordinate, sam_header, sam_line, write_bam

SETTINGS = CountSettings()
JUMPS = (40, 90_000, 909_950)


def listed(sites):
    rows = zip(sites.contig, sites.position.tolist(), sites.ref, sites.alt, strict=True)
    return {(sites.contigs[c], position): chr(ref) + chr(alt) for c, position, ref, alt in rows}


def plain_pileup(path):
    """For each place and base, the molecule of each passing read."""
    pile = defaultdict(lambda: defaultdict(list))
    with pysam.AlignmentFile(str(path)) as file:
        for read in file:
            tags = {name: value for name, value in read.get_tags() if value != "-"}
            if read.flag & 0xB04 or read.mapping_quality < 30 or "CB" not in tags:
                continue
            if "UB" not in tags or tags.get("mm") == 1 or tags.get("xf", 0) & 2:
                continue
            molecule = tags["CB"], tags["UB"]
            bases, qualities = read.query_sequence, read.query_qualities
            for offset, position in read.get_aligned_pairs(matches_only=True):
                if qualities[offset] >= 13 and bases[offset] in "ACGT":
                    pile[read.reference_name, position][bases[offset]].append(molecule)
    return pile


def plain_sites(pile, molecules):
    sites = {}
    for place, by_base in pile.items():
        depth = sum(map(len, by_base.values()))
        alleles = [
            base
            for base in sorted(by_base, key=lambda base: (-len(by_base[base]), base))
            if len(set(by_base[base])) >= molecules and len(by_base[base]) >= 2.5 + depth / 50
        ]
        if len(alleles) > 1:
            sites[place] = "".join(alleles[:2])
    return sites


def assert_as_plain(found, pile):
    """Molecules are counted by a sketch, which may take a few for fewer, and never for more."""
    possible, sure = plain_sites(pile, 3), plain_sites(pile, 7)
    assert sure.keys() <= found.keys() <= possible.keys()
    same = sum(alleles == possible[place] for place, alleles in found.items())
    assert same >= 0.9 * len(possible) > 0


def random_reads(seed):
    """Deep stretches, which spliced reads also reach from far away."""
    rng = random.Random(seed)
    lines = [sam_line(-1, "CB:Z:A", "UB:Z:A", contig="*", flag=4, cigar="*")] * 50
    for _ in range(2500):
        contig, spot = rng.choice(["chr1", "chr2"]), rng.choice([0, 0, *JUMPS, 1 << 20, 2_500_000])
        start = place = spot + rng.randrange(150)
        cigar, bases = "2S", "TT"
        for gap in (rng.choice(["2I", "3D", *(f"{jump}N" for jump in JUMPS)]), ""):
            length = rng.randint(5, 30)
            for at in range(place, place + length):
                differs = rng.random() < (0.3 if at % 5 == 0 else 0.02)
                bases += rng.choice("ACGTN") if at % 2 and differs else "ACGT"[(at + differs) % 4]
            cigar += f"{length}{rng.choice('M=X')}{gap}"
            bases += "GG" * (gap == "2I")
            place += length + (int(gap[:-1]) if gap[-1:] in ("D", "N") else 0)
        tags = f"CB:Z:{rng.choice('ABCDEFG-')}", f"UB:Z:{rng.randrange(500)}"
        tags += (rng.choice(["xf:i:25"] * 8 + ["xf:i:19", "mm:i:1"]),)
        flag, mapq = rng.choice([0, 0, 0, 16, 16, 1024, 256, 2048]), rng.choice([3, 60, 60, 255])
        qualities = "".join(rng.choices("-.FFFF", k=len(bases)))
        given = {"bases": bases, "cigar": cigar, "qualities": qualities}
        lines.append(sam_line(start, *tags, contig=contig, flag=flag, mapq=mapq, **given))
    return by_coordinate(lines)


def in_parts(inputs, folder, part_bytes):
    parts = plan_parts(inputs, SETTINGS, part_bytes)
    paths = [folder / f"{part_bytes}-{number}" for number in range(len(parts))]
    for part, path in zip(parts, paths, strict=True):
        search_part(inputs, SETTINGS, part, path)
    return paths[::-1]


def test_sites_are_those_of_a_plain_pileup_however_the_file_is_cut(tmp_path):
    lines = random_reads(1)
    inputs = Inputs(rna_bam=write_bam(tmp_path / "a.bam", lines, block=3000))
    whole = search_alignments(inputs, SETTINGS, 1)
    assert len(whole) > 100
    assert_as_plain(listed(whole), plain_pileup(inputs.rna_bam[0]))
    for part_bytes in (4000, 30_000):
        paths = in_parts(inputs, tmp_path, part_bytes)
        assert len(paths) > 2
        assert_same(sites_of_parts(inputs, SETTINGS, paths), whole)
    with pytest.raises(InputError, match="do not add up"):
        sites_of_parts(inputs, SETTINGS, paths[1:])

    (tmp_path / "a.sam").write_text(sam_header() + "".join(f"{line}\n" for line in lines))
    text = Inputs(rna_bam=tmp_path / "a.sam")
    assert_same(sites_of_parts(text, SETTINGS, in_parts(text, tmp_path, 200_000)), whole)


def two_alleles(position, contig="chr1", umis=range(10)):
    return [
        sam_line(position, "CB:Z:A", f"UB:Z:{umi}", contig=contig, bases=bases)
        for bases, own in (("AAAA", range(100, 120)), ("AGAA", umis))
        for umi in own
    ]


def test_copies_of_one_molecule_are_no_allele(tmp_path):
    lines = two_alleles(10) + two_alleles(50, umis=[1, 2] * 5)
    sites = search_alignments(Inputs(rna_bam=write_bam(tmp_path / "a.bam", lines)), SETTINGS, 1)
    assert listed(sites) == {("chr1", 11): "AG"}


def test_files_that_spell_contigs_differently_share_their_sites(tmp_path):
    other = two_alleles(10, "2") + two_alleles(10, "1")
    files = [
        write_bam(tmp_path / "a.bam", two_alleles(10)),
        write_bam(tmp_path / "b.bam", other, sam_header({"2": 4_000_000, "1": 4_000_000})),
    ]
    sites = search_alignments(Inputs(rna_bam=files), SETTINGS, 2)
    assert listed(sites) == {("chr1", 11): "AG", ("chr2", 11): "AG"}


def test_no_site_and_too_many_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FOUND_SNPS", 1)
    cases = {
        "no_snps_found": two_alleles(9, umis=[]),
        "over_limit": two_alleles(9) + two_alleles(50),
    }
    for code, lines in cases.items():
        with pytest.raises(InputError) as caught:
            search_alignments(Inputs(rna_bam=write_bam(tmp_path / code, lines)), SETTINGS, 1)
        assert caught.value.code == code


@pytest.mark.parametrize("name", ["vartrix/test.bam", "bams/cellranger_gex.bam"])
def test_real_reads(public_data, name):
    sites = search_alignments(Inputs(rna_bam=public_data / name), SETTINGS, 2)
    assert_as_plain(listed(sites), plain_pileup(public_data / name))
