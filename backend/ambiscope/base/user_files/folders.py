"""Finding a run's files among those that a pipeline wrote, or that a user dropped."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import COUNTED_ROLES, RIVAL_ROLES, SURFACE_ROLES
from ambiscope.base.settings import Inputs, validated
from ambiscope.base.user_files.mtx_folders import is_stock_mtx_name, mtx_files
from ambiscope.base.user_files.roles import HEAD_BYTES, inflate_head, role_of, surface_role

_CELLSNP_FILE = re.compile(r"cellSNP\.(?:tag\.)?(base|samples|AD|DP|OTH)\.(?:vcf|tsv|mtx)(?:\.gz)?")
# What the pipelines call the files that a run needs. An RNA or an ATAC BAM is told by content.
_PIPELINE_FILE = re.compile(
    r"(?P<bam>(gex_|atac_)?possorted(_genome)?_bam\.bam|(sample|unassigned)_alignments\.bam"
    r"|Aligned\.sortedByCoord\.out\.bam)$"
    r"|(?P<fragments>(atac_)?fragments\.tsv(\.gz)?)$"
    r"|(?P<peaks>(^|_)peaks\.bed)$"
    r"|(?P<barcode_map>per_barcode_metrics\.csv)$"
    r"|(?P<matrix>(?<!sample_)raw_(feature_bc_matrix|gene_bc_matrices_h5|peak_bc_matrix)\.h5)$"
)
# Outputs that look like inputs.
_PASSED_OVER = re.compile(
    r"(^|/)(\.|_[a-z]+$|SC_[A-Z_]+_CS/|analysis/|vdj_\w+/|_STARtmp/)"
    r"|Aligned\.(out|toTr)|SJ\.out\.tab$|(sample_raw|raw_probe|filtered_tf)_\w+\.h5$"
    r"|\.(bai|csi|crai|tbi|fai|cloupe|html|json|bigwig|bedpe)$|(^|/)unmapped\.csv$"
)
_FILTERED_H5 = re.compile(r"(?<!un)filtered_\w+\.h5$")
_NOT_CELLS = re.compile(r"Velocyto|SJ/|sample_raw|tf_bc")
_NOT_RAW = re.compile(r"(?<!un)filtered|Velocyto|SJ/|sample_raw|tf_bc")
_KB_COPY = "counts_unfiltered/cellranger"  # the same counts in another layout
_ALL_PARSE_SAMPLES = re.compile(r"(^|/)all-(sample|well)/")
TAKE_SEVERAL = {name for name, field in Inputs.model_fields.items() if field.default == []}
_WITH_FEATURES = ({"matrix"}, {"rna_bam"}, {"atac_bam"}, {"fragments", "peaks"})
_SAME = (*RIVAL_ROLES, ("donor_list", "donors"))


def has_stock_name(name: str) -> bool:
    """Whether a pipeline gives a file of every library this name."""
    known = _PIPELINE_FILE.match(name) or _CELLSNP_FILE.fullmatch(name)
    return bool(known or is_stock_mtx_name(name))


def cellsnp_files(names: Iterable[str]) -> dict[str, str]:
    """The files of a cellsnp-lite folder, by part: base, samples, AD, DP and OTH."""
    return {match[1]: name for name in sorted(names) if (match := _CELLSNP_FILE.fullmatch(name))}


def find_files(paths: Iterable[str], read_head: Callable[[str], bytes]) -> dict[str, list[str]]:
    """Relative paths by role; for a folder of counts, the folder's path, which may be ".".

    Where a pipeline's own file names are found, they decide, and the lists and tables in its
    tree are passed over. `read_head` gives a file's first HEAD_BYTES.
    """
    in_folder: dict[str, list[str]] = defaultdict(list)
    listed = sorted(paths)
    for path in listed:
        if not _PASSED_OVER.search(path):
            in_folder[str(PurePosixPath(path).parent)].append(PurePosixPath(path).name)
    named: dict[str, list[str]] = defaultdict(list)
    folders: dict[str, list[str]] = defaultdict(list)
    others, filtered = [], []
    for folder, names in in_folder.items():
        if {"AD", "DP"} <= cellsnp_files(names).keys():
            is_atac = "atac" in PurePosixPath(folder).name.lower()
            folders["atac_cellsnp" if is_atac else "cellsnp"].append(folder)
            names = [name for name in names if not name.startswith("cellSNP.")]
        elif parts := mtx_files(names):
            if PurePosixPath(folder).name == "umi_count":  # CITE-seq-Count's
                features = inflate_head(read_head(f"{folder}/{parts.features}")).decode(
                    errors="replace"
                )
                folders[surface_role(folder, *features.split()) or "hashtags"].append(folder)
            elif PurePosixPath(folder).name != "read_count":
                folders["matrix"].append(folder)
            names = [name for name in names if name not in parts.names]
        for name in names:
            path = str(PurePosixPath(folder, name))
            if _FILTERED_H5.search(name):
                filtered.append(path)
            elif not (known := _PIPELINE_FILE.search(name)):
                others.append(path)
            elif known["bam"]:
                named[role_of(path, read_head(path)) or "rna_bam"].append(path)
            else:
                named[next(k for k, text in known.groupdict().items() if text)].append(path)

    found = dict(named)
    homes = {path[: path.rfind("/") + 1] for group in named.values() for path in group}
    outputs = tuple(
        home for home in homes if any(p.startswith(home) and "/" in p[len(home) :] for p in listed)
    )
    by_content: dict[str, list[str]] = defaultdict(list)
    for path in others:
        role = role_of(path, read_head(path))
        is_list = role in ("barcodes", "donor_list", "cell_types", "hashtag_table", *SURFACE_ROLES)
        if role and not (is_list and path.startswith(outputs)):
            by_content[role].append(path)
    filtered = filtered or _best_folders(folders["matrix"], _NOT_CELLS)
    folders["matrix"] = _best_folders(folders["matrix"], _NOT_RAW)
    for role, paths in by_content.items():  # deeper ones tend to be some analysis's results
        top = min(path.count("/") for path in paths)
        by_content[role] = [path for path in paths if path.count("/") == top]
    for role, candidates in (*folders.items(), *by_content.items()):
        if candidates:
            found.setdefault(role, candidates)
    # Reads show the empty droplets, which a filtered matrix would hide.
    if filtered and not any(roles <= found.keys() for roles in _WITH_FEATURES):
        found["matrix"] = filtered
    for preferred, rival in RIVAL_ROLES:
        if preferred in found:
            found.pop(rival, None)
    return found


def _best_folders(folders: list[str], unwanted: re.Pattern[str]) -> list[str]:
    """Of STARsolo's, the one that counts introns too; of Parse's, the one with all samples."""
    raw = [folder for folder in folders if not unwanted.search(folder)]
    raw = [folder for folder in raw if not folder.endswith(_KB_COPY)] or raw
    raw = list(filter(_ALL_PARSE_SAMPLES.search, raw)) or raw
    full = [folder for folder in raw if "GeneFull" in folder]
    return full[:1] if full and len({f.split("GeneFull")[0] for f in full}) == 1 else raw


def require_one_library(found: Mapping[str, list[str]], folder: Path | str | None) -> None:
    """Refuse files that cannot all belong to one run: droplets of two libraries would be merged."""
    for role, paths in found.items():
        if role.endswith("_bam"):
            # Only `cellranger multi` splits a library: by sample, and into one file of the rest.
            rest = [path for path in paths if not path.endswith("sample_alignments.bam")]
            outputs = {path.partition("per_sample_outs/")[0] for path in paths if path not in rest}
            if len(rest) <= 1 and len(outputs) <= 1:
                continue
        elif len(paths) == 1 or role == "vcf":
            continue
        raise InputError(
            "folder_ambiguous",
            folder,
            f"It has several files for {option(role)}: {', '.join(paths[:3])}.",
            f"Give the folder of one library, or give one of these files as {option(role)}.",
        )


def list_folder(folder: Path) -> list[str]:
    paths: list[str] = []
    for parent, children, names in os.walk(folder):
        inside = Path(parent).relative_to(folder)
        children[:] = [c for c in children if not _PASSED_OVER.search(f"{inside / c}/")]
        paths += [(inside / name).as_posix() for name in names if Path(parent, name).is_file()]
        limits.within(
            len(paths), limits.FOLDER_FILES, "files", folder, "Give one library's folder."
        )
    return paths


def displaced_by(given: Iterable[str]) -> set[str]:
    """The roles that are not to be taken from a folder, once these roles or settings are given."""
    names = set(given)
    return names.union(*(pair for pair in _SAME if not names.isdisjoint(pair)))


def inputs_from(folder: Path | None, given: Mapping[str, Any]) -> Inputs:
    """The files that are given by role, and for the other roles those found in `folder`."""
    if folder is None:
        return validated(Inputs, given)
    if not folder.is_dir():
        raise InputError("file_missing", folder, "There is no such folder.", "Check the path.")

    def read_head(path: str) -> bytes:
        with (folder / path).open("rb") as file:
            return file.read(HEAD_BYTES)

    found = find_files(list_folder(folder), read_head)
    if found.keys().isdisjoint(COUNTED_ROLES):
        raise InputError(
            "folder_empty",
            folder,
            "No alignments, fragments, cellsnp-lite counts or matrix were found in it.",
            "Give the output folder of a pipeline such as Cell Ranger or STARsolo.",
        )
    given = {role: value for role, value in given.items() if value}
    displaced = displaced_by(given)
    if "peaks" not in found | given and found.keys() & {*COUNTED_ROLES} != {"fragments"}:
        displaced.add("fragments")  # a run on the others can do without them
    found = {role: paths for role, paths in found.items() if role not in displaced}
    require_one_library(found, folder)
    paths = {
        role: [folder / path for path in paths] if role in TAKE_SEVERAL else folder / paths[0]
        for role, paths in found.items()
    }
    return validated(Inputs, paths | given)
