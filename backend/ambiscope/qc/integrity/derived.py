"""The files that only some runs have: corrected counts, profiles and learned genotypes."""

import numpy as np

from ambiscope.base.arrays import Bytes
from ambiscope.base.corrected import CORRECTED_FOLDER, CORRECTED_H5, load_corrected, open_corrected
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.limits import MB
from ambiscope.base.profiles import PROFILES, load_profiles
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.base.user_files.vcf_header import donors_in
from ambiscope.qc.integrity.counts import check_features
from ambiscope.qc.integrity.damage import Damage, refuse_rows, require, require_files, unzipped
from ambiscope.qc.matrices import as_matrix, rows_among

_FeaturesByModality = dict[Modality, FeatureCounts]
_BLOCK_ROWS = 2000
_EMPTY_BLOCK = bytes(8)  # its checksum and size; a whole bgzip file ends with one


def check_correction(run: Run, counts: Counts) -> None:
    fitted = {
        m for m, fit in run.summary.fitted.modalities.items() if fit.feature_weight is not None
    }
    if not fitted and not any((run.folder / name).exists() for name in (CORRECTED_H5, PROFILES)):
        return
    require_files(run, CORRECTED_H5, PROFILES)
    barcodes, corrected = load_corrected(run.folder)
    cells = run.droplets["barcode"][run.droplets["call"] != "empty"]
    foreign = f"Its {CORRECTED_H5} is another run's, or was edited"
    require(
        np.array_equal(barcodes, np.sort(as_bytes(cells.tolist()))),
        f"{foreign}: its barcodes are not the cells of droplets.tsv.",
    )
    require(fitted <= corrected.keys(), f"{foreign}: it lacks a modality.")
    rows = rows_among(counts.barcodes, barcodes)
    for m, after in corrected.items():
        before = counts.modalities[m].features if m in counts.modalities else None
        if before is None or before.ids != after.ids:
            raise Damage(f"{foreign}: its features are not those of the counts.")
        check_features(CORRECTED_H5, after, len(barcodes))
        for block in np.array_split(np.arange(len(rows)), len(rows) // _BLOCK_ROWS + 1):
            removed = as_matrix(before, rows[block]) - as_matrix(after, block)
            require((removed.data >= 0).all(), f"{foreign}: it has more than was counted.")
    _check_profiles(run, corrected)
    _check_mtx_folder(run, barcodes)


def _check_profiles(run: Run, corrected: _FeaturesByModality) -> None:
    found, foreign = load_profiles(run.folder), f"Its {PROFILES} is another run's, or was edited"
    require(found.keys() == corrected.keys(), f"{foreign}: it has other modalities.")
    for m, profiles in found.items():
        groups, features = len(profiles.groups), len(corrected[m].ids)
        arrays = profiles.soup, profiles.own, profiles.sources, *profiles.soups.values()
        shapes = [(features,), (groups, features), (groups,), *[(features,)] * len(profiles.soups)]
        require([a.shape for a in arrays] == shapes, f"{foreign}: it has other features.")
        are_shares = all(((a >= 0) & (a <= 1.001)).all() for a in arrays)
        require(are_shares, f"{foreign}: its shares are not between 0 and 1.")
        if not run.summary.inputs.get("cell_types"):  # a small type of the user's has no profile
            cluster = run.droplets["cluster"]
            unknown = cluster.notna() & ~cluster.isin(profiles.groups)
            cause = f"Its droplets.tsv has the cluster {{cluster}}, which {PROFILES} lacks"
            refuse_rows(run.droplets, unknown, cause)


def _check_mtx_folder(run: Run, barcodes: Bytes) -> None:
    def agrees(name: str, holds: bool) -> None:
        require(holds, f"Its {CORRECTED_FOLDER}/{name} does not agree with {CORRECTED_H5}.")

    with open_corrected(run.folder) as matrix:
        features, entries = len(matrix["features/id"]), len(matrix["data"])
    with unzipped(run, f"{CORRECTED_FOLDER}/barcodes.tsv.gz") as file:
        agrees("barcodes.tsv.gz", file.read().splitlines() == barcodes.tolist())
    with unzipped(run, f"{CORRECTED_FOLDER}/features.tsv.gz") as file:
        agrees("features.tsv.gz", file.read().count(b"\n") == features)
    with unzipped(run, f"{CORRECTED_FOLDER}/matrix.mtx.gz") as file:
        shape = next((line for line in file if not line.startswith(b"%")), b"")
        # It is a series of gzip members, so a copy that ends between two is valid gzip.
        lines = sum(piece.count(b"\n") for piece in iter(lambda: file.read(MB), b""))
    expected = b"%d %d %d\n" % (features, len(barcodes), entries)
    agrees("matrix.mtx.gz", (shape, lines) == (expected, entries))


def check_learned_genotypes(run: Run) -> None:
    learned = tuple(run.donors["donor"][run.donors["status"] == "learned"])
    path = run.folder / LEARNED_GENOTYPES
    if not learned and not path.exists():
        return
    with unzipped(run, LEARNED_GENOTYPES) as file:
        columns = b"".join(line for line in file if line.startswith(b"#CHROM"))
    require(path.read_bytes().endswith(_EMPTY_BLOCK), f"Its {LEARNED_GENOTYPES} is cut short.")
    require(
        donors_in(columns.decode(errors="replace")) == learned,
        f"The samples of {LEARNED_GENOTYPES} are not the learned donors of donors.tsv.",
    )
