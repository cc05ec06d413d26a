"""Small alignment files, made read by read."""

import gzip
import random
import struct
import zlib
from dataclasses import fields, is_dataclass

import numpy as np
import pysam
import pytest

from ambiscope.base.counts import Sites
from ambiscope.base.errors import InputError
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting import count_alignments

CONTIGS = {"chr1": 4_000_000, "chr2": 4_000_000, "chrM": 16_000}
# Places where reads gather: some within a molecule's reach of each other, some beyond it.
SPOTS = [("chr1", 100), ("chr1", 90_000), ("chr1", 191_000), ("chr1", 1_000_000)]
SPOTS += [("chr1", 1_250_000), ("chr1", 3_000_000), ("chr2", 500), ("chr2", 2_000_000), ("chrM", 0)]


def sam_line(position, *tags, contig="chr1", flag=0, mapq=60, bases="ACGTACGTAC", **given):
    """A read at a 0-based position; takes `name`, `cigar`, `qualities` and `mate` (place, TLEN)."""
    cigar = given.get("cigar", f"{len(bases)}M")
    qualities = given.get("qualities", "*" if bases == "*" else "F" * len(bases))
    mate = ("=", given["mate"][0] + 1, given["mate"][1]) if "mate" in given else ("*", 0, 0)
    name = given.get("name", "read")
    columns = [name, flag, contig, position + 1, mapq, cigar, *mate, bases, qualities, *tags]
    return "\t".join(map(str, columns))


def sam_header(contigs=CONTIGS, order="coordinate"):
    return f"@HD\tVN:1.6\tSO:{order}\n" + "".join(
        f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in contigs.items()
    )


def by_coordinate(lines, contigs=CONTIGS):
    rank = {name: i for i, name in enumerate([*contigs, "*"])}
    return sorted(lines, key=lambda line: (rank[line.split("\t")[2]], int(line.split("\t")[3])))


def write_bam(path, lines, header=None, block=None):
    """With `block`, blocks hold that many bytes, wherever records begin and end."""
    header = pysam.AlignmentHeader.from_text(header or sam_header())
    with pysam.AlignmentFile(str(path), "wb0" if block else "wb", header=header) as file:
        for line in lines:
            file.write(pysam.AlignedSegment.fromstring(line, header))
    if block:
        path.write_bytes(bgzf(gzip.decompress(path.read_bytes()), block))
    return path


def bgzf(data, block=60_000):
    pieces = [data[at : at + block] for at in range(0, len(data), block)]
    return b"".join(map(_block, [*pieces, b""]))


def _block(data):
    packed = zlib.compress(data, 1, wbits=-15)
    header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(data), len(data))


def make_sites(places, contigs=tuple(CONTIGS), alleles=("AC", "CT", "GA", "TG")):
    """Sites at (contig, position), whose alleles go round with the position."""
    rows = sorted({(contigs.index(contig), position) for contig, position in places})
    contig, position = np.array(rows, np.int32).reshape(-1, 2).T.copy()
    letters = np.frombuffer("".join(alleles).encode(), np.uint8).reshape(-1, 2)
    return Sites(tuple(contigs), contig, position, *letters[position % len(alleles)].T.copy())


SITES = make_sites([(contig, spot + at) for contig, spot in SPOTS for at in range(0, 300, 7)])


def _random_alignment(rng, jumps):
    operations = [(rng.randint(1, 25), "M")]
    for _ in range(rng.choice([0, 0, 1, 2])):
        skip = (rng.choice(jumps), "N")
        operations += [
            rng.choice([(2, "I"), (3, "D"), skip]),
            (rng.randint(1, 25), rng.choice("M=X")),
        ]
    operations = [(3, "S")] * (rng.random() < 0.2) + operations + [(4, "H")] * (rng.random() < 0.1)
    length = sum(n for n, kind in operations if kind in "MIS=X")
    bases = "".join(rng.choices("ACGTN", [8, 4, 1, 1, 1], k=length)) if rng.random() < 0.98 else "*"
    qualities = "".join(rng.choices("#-.5F", k=length))
    return {
        "cigar": "".join(f"{n}{kind}" for n, kind in operations),
        "bases": bases,
        "qualities": "*" if bases == "*" or rng.random() < 0.02 else qualities,
        "mapq": rng.choice([0, 29, 30, 60, 255, 255, 255, 255]),
    }


def _random_tags(rng):
    barcode = rng.choice(
        ["AAACCCAAGAAACACT-1", "AAACCCAAGAAACACT-2", "83_19_04__s5", "7", "x" * 40]
    )
    others = ["NH:i:1", "AS:i:-300", "ZB:B:s,1,2,3", "ZF:f:0.5", "ZH:H:1AE3", "ZZ:Z:" + "CB" * 30]
    return [rng.choice([f"CB:Z:{barcode}"] * 20 + ["CB:Z:-", "CR:Z:A"]), *rng.sample(others, 2)]


def random_rna(seed, count=600):
    """Few barcodes and UMIs, so that molecules have many reads, which often disagree."""
    rng = random.Random(seed)
    lines = [sam_line(-1, "CB:Z:7", "UB:Z:A", contig="*", flag=4, cigar="*")] * 3
    for _ in range(count):
        contig, spot = rng.choice(SPOTS)
        umi = rng.choice(["AAAAAAAA", "AAAAAAAAC", "G", "TTTTTTTTTTTT", "", "-", rng.random()])
        tags = [*_random_tags(rng), f"UB:Z:{umi}", f"RE:A:{rng.choice('EENI')}"]
        gene = rng.choice([f"G{spot}"] * 5 + ["G0", "G0;G1", "-", None, None])
        tags += [f"GX:Z:{gene}", f"GN:Z:name{gene}"] * bool(gene)
        tags += [f"xf:i:{rng.choice([0, 17, 25, 25, 19])}"] + ["fb:Z:ACGT"] * (rng.random() < 0.02)
        tags += ["mm:i:1"] * (len(lines) % 13 == 0)
        flag = rng.choice([0, 0, 0, 16, 16, 1024, 1040, 256, 512, 2048, 4, 129])
        jumps = [5, 40] if contig == "chrM" else [5, 40, 89_900, 909_950]
        read = _random_alignment(rng, jumps)
        position = spot + rng.randrange(200)
        lines.append(
            sam_line(position, *rng.sample(tags, len(tags)), contig=contig, flag=flag, **read)
        )
    return by_coordinate(lines)


def random_atac(seed, count=300):
    rng = random.Random(seed)
    lines = []
    for _ in range(count):
        contig, spot = rng.choice(SPOTS)
        start, length = spot + 40 * rng.randrange(4), rng.choice([30, 30, 45, 120, 5000, 5001])
        mate = start + length - rng.randint(20, 30)
        tags = [*_random_tags(rng), "BC:Z:GTTGGTCC"]
        flags = rng.choice(
            [(99, 147)] * 4 + [(163, 83), (1123, 1171), (65, 129), (73, 133), (0, 16)]
        )
        places = [(start, (mate, length)), (mate, (start, -length))]
        for flag, (position, other) in zip(flags, places, strict=True):
            read = _random_alignment(rng, [1]) | {"mate": other}
            read["cigar"] = read["cigar"].replace("N", "D")
            lines.append(sam_line(position, *tags, contig=contig, flag=flag, **read))
    return by_coordinate(lines)


def count(sites=SITES, threads=1, **given):
    """The counts of one library. `given` holds fields of Inputs and of CountSettings."""
    settings = {name: given.pop(name) for name in CountSettings.model_fields if name in given}
    (counts,) = count_alignments(
        Inputs(**given), CountSettings(**settings), sites, threads
    ).values()
    return counts


def assert_same(a, b):
    """Equal in every array, with its order and its type."""
    if is_dataclass(a):
        for field in fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, dict):
        assert list(a) == list(b)
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        assert a == b


def refusal(**given):
    with pytest.raises(InputError) as caught:
        count(**given)
    return caught.value


def write_bed(path, regions):
    path.write_text("".join(f"{contig}\t{start}\t{end}\n" for contig, start, end in regions))
    return path


def random_genes(seed):
    rng = random.Random(seed)
    genes = []
    for contig, spot in SPOTS:
        for _ in range(rng.randrange(4)):
            starts = [spot + rng.randrange(300) for _ in range(rng.randint(1, 3))]
            exons = [(start, start + rng.randint(1, 50)) for start in starts]
            genes.append((f"g{len(genes)}", contig, rng.choice("++--."), exons))
    return genes


def write_gtf(path, genes):
    lines = [
        f'{contig}\tx\texon\t{start + 1}\t{end}\t.\t{strand}\t.\tgene_id "{name}"; tag "a";\n'
        for name, contig, strand, exons in genes
        for start, end in exons
    ]
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines))
    return path
