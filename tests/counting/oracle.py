"""The counting rules again, as a slow pysam loop that shares no code with the kernels."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pysam

from ambiscope.base.counts import ALT, AMBIGUOUS, OTHER, OUTSIDE, REF, SPLICED, UNNAMED, UNSPLICED


@dataclass
class Droplet:
    total: int = 0
    mitochondrial: int = 0
    features: Counter = field(default_factory=Counter)  # by (id, layer)
    molecules: Counter = field(default_factory=Counter)  # by (feature, layer, calls)


def droplets_of(counts):
    """Counts of one library in the oracle's form; asserts the order that the arrays promise."""
    (library,) = counts.modalities.values()
    molecules, features, sites = library.molecules, library.features, counts.sites
    names = counts.barcodes.tolist()
    places = list(zip(sites.contig.tolist(), sites.position.tolist(), strict=True))
    assert names == sorted(set(names))
    assert places == sorted(set(places))
    assert set(molecules.site.tolist()) == set(range(len(sites)))
    droplets = {}
    for row, name in enumerate(names):
        droplet = droplets[name.decode()] = Droplet(library.total[row], library.mitochondrial[row])
        for m in range(molecules.start[row], molecules.start[row + 1]):
            calls = tuple(
                (sites.contigs[contig], position, molecules.allele[c], molecules.quality[c])
                for c in range(molecules.call_start[m], molecules.call_start[m + 1])
                for contig, position in [places[molecules.site[c]]]
            )
            feature = molecules.feature[m]
            feature = features.ids[feature] if feature >= 0 else feature
            droplet.molecules[feature, molecules.layer[m], calls] += 1
        entries = range(features.start[row], features.start[row + 1]) if features else []
        for entry in entries:
            assert entry == entries[0] or features.feature[entry] > features.feature[entry - 1]
            for layer, count in enumerate(features.counts[entry]):
                if count:
                    droplet.features[features.ids[features.feature[entry]], layer] = count
    return droplets


def _tag(read, tag):
    value = str(read.get_tag(tag)) if read.has_tag(tag) else ""
    return "" if value == "-" else value


def cell_ranger_gene(read):
    """A read's gene, or UNNAMED or OUTSIDE, and its region."""
    gene, region = _tag(read, "GX"), _tag(read, "RE")
    if ";" in gene or int(_tag(read, "xf") or 0) & 0b100100:
        return UNNAMED, None
    if gene:
        return gene, region
    return OUTSIDE, None


def drop_seq_gene(read):
    if not read.has_tag("gn"):
        return OUTSIDE, None
    listed = list(zip(*(read.get_tag(tag).split(",") for tag in ("gn", "gs", "gf")), strict=True))
    for region, functions in (("E", ("CODING", "UTR")), ("N", ("INTRONIC",))):
        genes = {g for g, s, f in listed if s == "+-"[read.is_reverse] and f in functions}
        if genes:
            return (genes.pop(), region) if len(genes) == 1 else (UNNAMED, None)
    return OUTSIDE, None


def annotated_gene(genes, strand="sense"):
    """`genes` has an (id, contig, strand, exons) for each. Looks at a read base by base."""

    def assign(read):
        minus = (read.is_reverse != read.is_read2) == (strand == "sense")
        near = [
            (name, exons)
            for name, contig, sign, exons in genes
            if contig == read.reference_name and (strand == "none" or sign in (".", "+-"[minus]))
        ]
        places = read.get_reference_positions()
        exonic = [{n for n, exons in near if any(a <= p < b for a, b in exons)} for p in places]
        within = [
            {n for n, exons in near if min(exons)[0] <= p < max(b for _, b in exons)}
            for p in places
        ]
        owners, region = (
            (exonic, "E") if 2 * sum(map(bool, exonic)) >= len(places) else (within, "N")
        )
        alone = {name for names in owners if len(names) == 1 for name in names}
        if len(alone) == 1:
            return alone.pop(), region
        return UNNAMED if any(owners) else OUTSIDE, None

    return assign


def _fragment(read):
    if not read.is_paired:
        five_prime = read.reference_end if read.is_reverse else read.reference_start
        return read.reference_start, read.reference_end, (read.is_reverse, five_prime)
    length = abs(read.template_length)
    start = read.next_reference_start if read.is_reverse else read.reference_start
    paired_up = not read.mate_is_unmapped and read.next_reference_id == read.reference_id
    if paired_up and read.is_reverse != read.mate_is_reverse and 0 < length <= 5000:
        return start, start + length, (start, length, "pair")
    return None


def _most_overlapped(regions, contig, start, end):
    overlaps = [(min(b, end) - max(a, start), -a, b) for c, a, b in regions if c == contig]
    shared, minus_start, stop = max(overlaps, default=(0, 0, 0))
    return f"{contig}:{-minus_start}-{stop}" if shared > 0 else OUTSIDE


def count_slowly(
    paths,
    sites,
    *,
    barcode_tag="CB",
    umi_tag="UB",
    gene_of=cell_ranger_gene,
    peaks=(),
    excluded=(),
    min_mapq=30,
    min_base_quality=13,
    starsolo=False,
):
    """Droplets by barcode. With no `umi_tag`, reads are ATAC. `starsolo`: before 2.7.10."""
    alleles = {
        (sites.contigs[contig], position): (chr(ref), chr(alt))
        for contig, position, ref, alt in zip(
            sites.contig.tolist(), sites.position.tolist(), sites.ref, sites.alt, strict=True
        )
    }
    groups = defaultdict(list)
    for path in paths:
        for read in pysam.AlignmentFile(str(path)):
            barcode, contig = _tag(read, barcode_tag), read.reference_name
            if read.flag & 0xB04 or not barcode:
                continue
            if read.mapping_quality < min_mapq:
                if not (starsolo and _tag(read, "GX")):
                    continue
                read.set_tag("mm", 1)  # it counts, as one that Cell Ranger rescued would
            if umi_tag and int(_tag(read, "xf") or 0) & 2:
                continue
            if umi_tag and _tag(read, umi_tag) and not read.has_tag("fb"):
                reach = read.reference_end + 100_000
                groups[barcode, contig, _tag(read, umi_tag)].append((read, reach, *gene_of(read)))
            elif not umi_tag and (fragment := _fragment(read)):
                peak = _most_overlapped(peaks, contig, *fragment[:2])
                if _most_overlapped(excluded, contig, *fragment[:2]) == OUTSIDE:
                    reach = read.reference_start + 5000
                    groups[barcode, contig, fragment[2]].append((read, reach, peak, "E"))

    droplets = defaultdict(Droplet)
    for (barcode, contig, _), members in groups.items():
        chains = []
        for member in sorted(members, key=lambda member: member[0].reference_start):
            if not chains or member[0].reference_start > max(m[1] for m in chains[-1]):
                chains.append([])
            chains[-1].append(member)
        for chain in chains:
            droplet = droplets[barcode]
            droplet.total += 1
            droplet.mitochondrial += contig in ("chrM", "MT")
            feature, layer = _feature(chain)
            if isinstance(feature, str):
                droplet.features[feature, layer] += 1
            if calls := _calls([read for read, *_ in chain], alleles, min_base_quality):
                droplet.molecules[feature, layer, calls] += 1
    return dict(droplets)


def _feature(chain):
    named = {feature for _, _, feature, _ in chain if isinstance(feature, str)}
    if len(named) != 1:
        return OUTSIDE if all(m[2] == OUTSIDE for m in chain) else UNNAMED, 0
    regions = {region for _, _, f, region in chain if f in named and region in ("E", "N")}
    return named.pop(), SPLICED if regions == {"E"} else UNSPLICED if regions == {
        "N"
    } else AMBIGUOUS


def _calls(reads, alleles, min_base_quality):
    seen = defaultdict(lambda: defaultdict(list))
    for read in reads:
        if _tag(read, "mm") == "1":
            continue
        bases, qualities = read.query_sequence, read.query_qualities
        for offset, position in read.get_aligned_pairs(matches_only=True) if bases else []:
            place = read.reference_name, position
            if place in alleles and bases[offset] in "ACGT":
                quality = qualities[offset] if qualities else max(20, min_base_quality)
                if quality >= min_base_quality:
                    seen[place][bases[offset]].append(quality)
    calls = []
    for place, by_base in sorted(seen.items()):
        most = max(map(len, by_base.values()))
        base, *rivals = (base for base in by_base if len(by_base[base]) == most)
        if not rivals:
            allele = dict(zip(alleles[place], (REF, ALT), strict=True)).get(base, OTHER)
            calls.append((*place, allele, max(by_base[base])))
    return tuple(calls)
