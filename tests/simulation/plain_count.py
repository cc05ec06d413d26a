"""Molecules from a BAM by a plain pysam loop, and the same view of a `Counts`."""

from collections import Counter

import pysam

from ambiscope.base.counts import ALT, OTHER, REF, SPLICED, UNSPLICED


def snps_of(folder):
    with pysam.VariantFile(folder / "donors.vcf.gz") as vcf:
        return {(r.contig, r.start): (r.ref, r.alts[0]) for r in vcf}


def passes(read):
    dropped = read.is_unmapped or read.is_secondary or read.is_qcfail or read.mapping_quality < 30
    dropped |= read.has_tag("xf") and read.get_tag("xf") & 2 > 0
    return not dropped and read.has_tag("CB") and (read.is_paired or read.has_tag("UB"))


def count_bam(path, snps, peaks):
    """Totals, chrM totals, feature counts and covering molecules, each as a Counter."""
    molecules = {}
    with pysam.AlignmentFile(path) as bam:
        for read in filter(passes, bam):
            contig = read.reference_name
            if read.is_paired:
                start = min(read.reference_start, read.next_reference_start)
                end = start + abs(read.template_length)
                identity, layer = (contig, start, end), 0
                inside = (
                    f"{c}:{a}-{b}" for c, a, b in peaks if c == contig and a < end and start < b
                )
                feature = next(inside, None)
            else:
                identity = read.get_tag("UB")
                feature = read.get_tag("GX") if read.has_tag("GX") else None
                layer = UNSPLICED if read.get_tag("RE") == "N" else SPLICED
            key = (read.get_tag("CB"), identity, contig, feature, layer)
            calls = molecules.setdefault(key, set())
            for at, position in read.get_aligned_pairs(matches_only=True):
                if (contig, position) in snps and read.query_qualities[at] >= 13:
                    ref, alt = snps[contig, position]
                    allele = {ref: REF, alt: ALT}.get(read.query_sequence[at], OTHER)
                    calls.add((contig, position, allele, read.query_qualities[at]))
    return {
        "total": Counter(key[0] for key in molecules),
        "mitochondrial": Counter(key[0] for key in molecules if key[2] == "chrM"),
        "features": Counter((key[0], *key[3:]) for key in molecules if key[3]),
        "molecules": Counter(
            (key[0], *key[3:], *sorted(calls)) for key, calls in molecules.items() if calls
        ),
    }


def as_counters(counts, modality):
    library, sites = counts.modalities[modality], counts.sites
    features, molecules = library.features, library.molecules
    found = {name: Counter() for name in ("total", "mitochondrial", "features", "molecules")}
    for row, barcode in enumerate(counts.barcodes.astype(str).tolist()):
        found["total"][barcode] = int(library.total[row])
        found["mitochondrial"][barcode] = int(library.mitochondrial[row])
        for entry in range(*features.start[row : row + 2]):
            for layer, count in enumerate(features.counts[entry].tolist()):
                found["features"][barcode, features.ids[features.feature[entry]], layer] = count
        for m in range(*molecules.start[row : row + 2]):
            calls = sorted(
                (
                    sites.contigs[sites.contig[molecules.site[k]]],
                    sites.position[molecules.site[k]],
                    molecules.allele[k],
                    molecules.quality[k],
                )
                for k in range(*molecules.call_start[m : m + 2])
            )
            feature = features.ids[molecules.feature[m]] if molecules.feature[m] >= 0 else None
            found["molecules"][barcode, feature, molecules.layer[m], *calls] += 1
    return {name: +counter for name, counter in found.items()}
