"""Whether files of reads are sound, of their modality, and aligned to one genome."""

from collections.abc import Collection
from pathlib import Path

from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.checks import genome
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.alignments.inspection import Inspection, inspect_files
from ambiscope.core.inputs.contigs import match_contigs

_BESIDE = "cellranger multi writes such files beside those that hold the cells"


def _describe(found: Inspection, modality: Modality, partial: bool) -> str:
    if not found.barcodes:
        what = "None of its sampled reads has a valid barcode"
        return f"{what if found.sampled_contigs else 'It holds no aligned reads'}; {_BESIDE}."
    tags = {"barcodes": found.barcode_tag}
    if TRAITS[modality].has_umis:
        tags |= {
            name: tag for name, tag in (("UMIs", found.umi_tag), ("genes", found.gene_tag)) if tag
        }
    platform = "" if found.platform == "unknown" else f" from {found.platform}"
    whole = "its end is intact" if found.format != "SAM" else "it ends with a whole line"
    return (
        f"{TRAITS[modality].label} reads{platform} in a {found.format} file; "
        f"{', '.join(f'{name} in {tag}' for name, tag in tags.items())}. "
        f"The {'first' if partial else 'sampled'} reads are sorted by coordinate, and {whole}."
    )


def check_alignments(
    inputs: Inputs, settings: Settings, partial: Collection[Path], report: Report
) -> dict[str, int]:
    """Gives the contigs of all the files, with their lengths."""
    contigs: dict[str, int] = {}
    for modality in MODALITIES:
        with report.step():
            for found in inspect_files(inputs, modality, settings, partial):
                path = found.path
                own = dict(zip(found.contigs, found.lengths, strict=True))
                if fault := genome.length_mismatch(path, own, contigs):
                    remedy = "Align all the reads to one genome."
                    raise genome.wrong_build(path, f"{fault.text} given before it", remedy)
                known = match_contigs(found.contigs, list(contigs)).tolist()
                contigs |= {n: own[n] for n, i in zip(found.contigs, known, strict=True) if i < 0}
                report.fine("reads", path, _describe(found, modality, path in partial))
    return contigs
