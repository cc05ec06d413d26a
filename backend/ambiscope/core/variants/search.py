"""The sites at which to count, found in whole files or in parts. Each file is piled up alone."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.arrays import Array
from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import no_sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import action, option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting.alignments import ModalityAlignments, open_modalities
from ambiscope.core.counting.count import plan_work
from ambiscope.core.counting.part_file import Part, bad_parts
from ambiscope.core.counting.scan import results_of, shrinking_spans
from ambiscope.core.counting.scan_state import SENSE
from ambiscope.core.counting.tracks import LAST_PLACE
from ambiscope.core.counting.work import OnProgress
from ambiscope.core.inputs.alignments.file import AlignmentFile, Span
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.variants.piler import BiallelicPlaces, Piler, require_few

STAGE = "Finding SNPs"
_LETTERS = np.frombuffer(b"ACGT", np.uint8)
_POSITION = 0xFFFFFFFF  # the bits of a place


def search_alignments(
    inputs: Inputs, settings: CountSettings, threads: int, progress: Progress = silent
) -> Sites:
    """The places at which the reads show two alleles. REF is the commoner, and ALT the next."""
    modalities = open_modalities(_without_features(inputs), settings)
    files = [file for alignments in modalities for file in alignments.files]
    size = sum(file.size for file in files)

    def report(done: float = 0) -> None:
        progress(STAGE, min(sum(file.bytes_read for file in files) / size, 1))

    report()
    found = [
        (file, _search(alignments, index, file.whole, threads, report).rows)
        for alignments in modalities
        for index, file in enumerate(alignments.files)
    ]
    progress(STAGE, 1)
    return _sites(found)


def search_part(
    inputs: Inputs,
    settings: CountSettings,
    part: Part,
    out: Path,
    threads: int = 1,
    progress: Progress = silent,
) -> None:
    """Search one of the parts of `plan_parts`, into the file `out`."""
    alignments = ModalityAlignments(part.modality, _without_features(inputs), settings)
    found = _search(alignments, part.file, part.span, threads, lambda done: progress(STAGE, done))
    with out.open("wb") as file:
        text = part.model_dump_json()
        np.savez(file, allow_pickle=False, part=text, rows=found.rows, reach=found.reach)


def sites_of_parts(inputs: Inputs, settings: CountSettings, paths: Sequence[Path]) -> Sites:
    """Exactly what `search_alignments` gives, from the files of all parts in any order."""
    parts = sorted(map(_load, paths), key=lambda loaded: loaded[0].span)
    found = []
    for alignments in open_modalities(inputs, settings):
        for index, file in enumerate(alignments.files):
            own = {
                p.span: c for p, c in parts if (p.modality, p.file) == (alignments.modality, index)
            }
            if not file.is_covered_by(list(own)):
                raise bad_parts(file.path, "do not add up to this file")
            found.append((file, _joined(own.values()).rows))
    return _sites(found)


def _load(path: Path) -> tuple[Part, BiallelicPlaces]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            part = Part.model_validate_json(arrays["part"].item())
            return part, BiallelicPlaces(arrays["rows"], int(arrays["reach"]))
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise bad_parts(path, "are damaged") from error


def _without_features(inputs: Inputs) -> Inputs:
    """Genes and peaks do not decide which reads pass, and are slow to read."""
    return inputs.model_copy(update={traits.features_role: None for traits in TRAITS.values()})


def _search(
    alignments: ModalityAlignments, index: int, whole: Span, threads: int, report: OnProgress
) -> BiallelicPlaces:
    file, work, stop = alignments.files[index], plan_work(alignments, no_sites(), threads), Event()
    setup = alignments.setup(index, no_sites(), np.full(1, LAST_PLACE), SENSE)
    before, size = file.bytes_read, max(file.size_of(whole), 1)
    pool = ThreadPoolExecutor(threads)
    try:
        piles = [
            pool.submit(lambda span: Piler(work, index, setup, stop).candidates(span), span)
            for span in shrinking_spans(file, whole, threads)
        ]
        return _joined(results_of(piles, lambda: report(min((file.bytes_read - before) / size, 1))))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _joined(spans: Iterable[BiallelicPlaces]) -> BiallelicPlaces:
    """Of spans that follow one another. The first to reach a place has seen all of its reads."""
    rows, reach = [], 0
    for span in spans:
        rows.append(span.rows[span.rows["place"] >= reach])
        reach = max(reach, span.reach)
    return BiallelicPlaces(np.concatenate(rows), reach)


def _sites(found: list[tuple[AlignmentFile, Array]]) -> Sites:
    """The union over files, with their alleles' reads added up."""
    first_file = found[0][0]
    contigs: list[str] = []
    all_places = []
    for file, rows in found:
        names = file.header.contigs
        number = match_contigs(names, contigs).astype(np.int64)
        new = np.flatnonzero(number < 0)
        number[new] = len(contigs) + np.arange(len(new))
        contigs += [names[i] for i in new]
        all_places.append(number[rows["place"] >> 32] << 32 | rows["place"] & _POSITION)
    places, site = np.unique(np.concatenate(all_places), return_inverse=True)
    require_few(len(places), first_file)
    if not len(places):
        raise InputError(
            "no_snps_found",
            first_file.path,
            "No place in the genome shows two alleles in enough molecules to be taken for a SNP.",
            f"Give the SNPs as {option('vcf')} if the library is shallow. "
            f"To see whether its reads pass the filters, use {action('check')}.",
        )
    reads = np.zeros((len(places), 4), np.int64)
    np.add.at(reads, site, np.concatenate([rows["reads"] for _, rows in found]))
    ref = reads.argmax(axis=1)
    reads[np.arange(len(reads)), ref] = 0
    used, contig = np.unique(places >> 32, return_inverse=True)
    return Sites(
        tuple(contigs[i] for i in used),
        contig.astype(np.int32),
        (places & _POSITION).astype(np.int32),
        _LETTERS[ref],
        _LETTERS[reads.argmax(axis=1)],
    )
