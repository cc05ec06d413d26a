"""The pseudobulk as text, a set of files for each cluster: for DESeq2, edgeR and tensorQTL."""

import csv
import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem, sparse_dataset
from scipy import sparse

from ambiscope.base.arrays import Array
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.exports.study.pseudobulk import pseudobulk_file, write_pseudobulk
from ambiscope.qc.exports.study.qtl import feature_places, write_qtl_files
from ambiscope.qc.exports.study.source import StudySource
from ambiscope.qc.exports.tables import as_text, unique_file_names, write_csv
from ambiscope.qc.exports.writing import scratch_beside

PSEUDOBULK = "pseudobulk"
_FEATURES_AT_ONCE = 1000
_MATRICES = {"raw": "X", "corrected": "layers/corrected"}


def write_pseudobulk_folder(source: StudySource, folder: Path) -> None:
    study = source.selection.study
    folder.mkdir()
    for m in study.counted:
        with scratch_beside(folder) as scratch:
            if (sums := source.written.get(pseudobulk_file(study, m))) is None:
                write_pseudobulk(source, sums := scratch / "sums.h5ad", m)
            with h5py.File(sums) as file:
                _write_modality(source, m, file, folder / TRAITS[m].features)


def write_pseudobulk_zip(source: StudySource, path: Path) -> None:
    with scratch_beside(path) as scratch:
        write_pseudobulk_folder(source, scratch / PSEUDOBULK)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in sorted(scratch.rglob("*.*")):
                archive.write(file, file.relative_to(scratch))


def _write_modality(source: StudySource, m: Modality, file: h5py.File, folder: Path) -> None:
    samples: pd.DataFrame = read_elem(file["obs"])
    features: pd.DataFrame = read_elem(file["var"])
    places = feature_places(source.selection.study, m, features["gene_ids"].tolist())
    folder.mkdir()
    names = pd.DataFrame({"feature": features.index, "id": features["gene_ids"]}, dtype=object)
    write_csv(names, folder / "features.tsv", separator="\t")
    labels = np.array([_line([name])[:-1] for name in features.index], object)
    clusters = samples["cluster"].unique().tolist()
    for number, stem in enumerate(unique_file_names(clusters)):
        source.progress(f"Writing tables of {TRAITS[m].features}", number / len(clusters))
        first, last = np.flatnonzero(samples["cluster"] == clusters[number])[[0, -1]].tolist()
        own = samples.iloc[first : last + 1]
        write_csv(own.reset_index(), folder / f"{stem}.samples.tsv", separator="\t")
        matrices = {
            layer: sparse_dataset(file[name])[first : last + 1].T.tocsr()
            for layer, name in _MATRICES.items()
        }
        seen = np.flatnonzero(matrices["raw"].getnnz(axis=1))
        for layer, matrix in matrices.items():
            _write_counts(folder / f"{stem}.{layer}.tsv", own.index, labels[seen], matrix[seen])
        if places is not None:
            study = source.selection.study
            write_qtl_files(folder / stem, study, own, matrices["corrected"], places)


def _line(texts: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerow(map(as_text, texts))
    return text.getvalue().encode()


def _write_counts(
    path: Path, samples: Iterable[str], labels: Array, counts: sparse.csr_matrix
) -> None:
    """A large study has hundreds of millions of these numbers, so each value is spelt once."""
    code, values = pd.factorize(counts.data)
    words = np.array([b"\t%d" % value for value in (0, *values.tolist())])
    coded = sparse.csr_matrix((code + 1, counts.indices, counts.indptr), counts.shape)
    with path.open("wb") as file:
        file.write(_line(["feature", *samples]))
        for first in range(0, len(labels), _FEATURES_AT_ONCE):
            some = slice(first, first + _FEATURES_AT_ONCE)
            rows = words.take(coded[some].toarray())
            file.writelines(
                label + row.tobytes().translate(None, b"\0") + b"\n"
                for label, row in zip(labels[some], rows, strict=True)
            )
