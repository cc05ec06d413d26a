"""One cluster's pseudobulk as tensorQTL takes it: phenotypes in a BED file, and covariates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.study_folder import GENE_STARTS
from ambiscope.qc.exports.tables import unique_file_names
from ambiscope.qc.study.reader import Study

_FEWEST_CELLS = 10
_FEWEST_COUNTS, _IN_SAMPLES = 6, 0.2  # that a feature needs, as in GTEx
_FEATURES_AT_ONCE = 2000


def feature_places(study: Study, m: Modality, ids: Sequence[str]) -> pd.DataFrame | None:
    """Each gene's start or peak's middle, by row of the features, in order along the genome."""
    bare = r"(?<=\d)\.\d+$"
    if TRAITS[m].features == "peaks":
        parts = pd.Series(ids).str.extract(r"^(.+)[:_-](\d+)[-_](\d+)$").dropna()
        places = pd.DataFrame(
            {"contig": parts[0], "start": parts[[1, 2]].astype(int).sum(axis=1) // 2}
        )
    elif (study.folder / GENE_STARTS).exists():
        text = {"id": str, "contig": str}
        starts = pd.read_csv(study.folder / GENE_STARTS, sep="\t", dtype=text, na_filter=False)
        starts = starts.set_index(starts.pop("id").str.replace(bare, "", regex=True))
        wanted = pd.Series(ids).str.replace(bare, "", regex=True)
        places = starts[~starts.index.duplicated()].reindex(wanted).reset_index(drop=True).dropna()
    else:
        return None
    places = places.assign(id=np.array(ids)[places.index]).astype({"start": int})
    return places.drop_duplicates("id").sort_values(["contig", "start"])


def write_qtl_files(
    stem: Path, study: Study, samples: pd.DataFrame, counts: sparse.csr_matrix, places: pd.DataFrame
) -> None:
    """`counts` is [feature, sample]. A donor is one column, so each treatment gets its files."""
    if "hashtag_sample" in samples:
        samples, counts = _whole_donors(study, samples, counts)
    usable = (samples["n_cells"] >= _FEWEST_CELLS) & ~samples["donor"].isin(study.summary.unnamed)
    sets = {"": usable}
    if samples["donor"].duplicated().any():
        groups = samples.groupby(study.known.treatments, observed=True, dropna=False).ngroup()
        first = samples[study.known.treatments][~groups.duplicated()]
        files = unique_file_names("_".join(map(str, row)) for row in first.to_numpy())
        sets = {
            f".{file}": usable & (groups == group)
            for file, group in zip(files, groups.unique(), strict=True)
        }
    for infix, chosen in sets.items():
        if chosen.sum() > 2:
            own = samples[chosen].set_index(samples["donor"][chosen].astype(str).rename("id"))
            prefix = f"{stem}{infix}"
            _write_bed(Path(f"{prefix}.bed"), own.index, counts[:, np.flatnonzero(chosen)], places)
            _covariates(own, study).T.to_csv(f"{prefix}.covariates.tsv", sep="\t", index_label="id")


def _whole_donors(
    study: Study, samples: pd.DataFrame, counts: sparse.csr_matrix
) -> tuple[pd.DataFrame, sparse.csr_matrix]:
    """Adds up the samples that hashtags part a donor into. What they differ in is left blank."""
    keys = ["donor", *study.known.treatments]
    group = samples.groupby(keys, observed=True, dropna=False, sort=False).ngroup()
    first, parts = ~group.duplicated(), samples.groupby(group)
    joined = samples.where(parts.transform("nunique") == 1)
    joined["n_cells"] = parts["n_cells"].transform("sum")
    for rho in samples.columns.intersection([f"rho_{m}" for m in study.modalities]):
        ambient = (samples[rho] * samples["n_cells"]).groupby(group).transform(np.add.reduce)
        joined[rho] = ambient / joined["n_cells"]
    adding = sparse.csr_matrix(group.to_numpy()[:, None] == group[first].to_numpy(), dtype=int)
    return joined[first], sparse.csr_matrix(counts @ adding)


def _write_bed(
    path: Path, donors: pd.Index, counts: sparse.csr_matrix, places: pd.DataFrame
) -> None:
    """Shares of each donor's molecules, ranked across the donors and made normal."""
    depth = np.maximum(np.ravel(counts.sum(axis=0)), 1)
    expressed = np.ravel((counts >= _FEWEST_COUNTS).sum(axis=1)) >= _IN_SAMPLES * len(donors)
    places = places[expressed[places.index]]
    for first in range(0, max(len(places), 1), _FEATURES_AT_ONCE):
        some = places.iloc[first : first + _FEATURES_AT_ONCE]
        ranks = pd.DataFrame(
            counts[some.index.to_numpy()].toarray() / depth, some.index, donors
        ).rank(axis=1)
        where = {"#chr": some["contig"], "start": some["start"], "end": some["start"] + 1}
        table = pd.DataFrame(where | {"phenotype_id": some["id"]})
        table = pd.concat([table, (ranks / (len(donors) + 1)).pipe(_normal)], axis=1)
        table.to_csv(path, sep="\t", index=False, mode="a" if first else "w", header=not first)


def _normal(quantiles: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(ndtri(quantiles.to_numpy()).round(4), quantiles.index, quantiles.columns)


def _covariates(samples: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Numbers, for those that every donor has, leaving out any that the earlier ones determine."""
    names = [*(f"rho_{m}" for m in study.modalities), *study.covariates]
    known = samples[[name for name in names if name in samples]].dropna(axis=1)
    labels = known.select_dtypes("category").astype(str)
    labels = labels.loc[:, 2 * labels.nunique() <= len(labels)]  # else they name single donors
    numbers = known.select_dtypes("number")
    if len(labels.columns):
        numbers = numbers.join(pd.get_dummies(labels, drop_first=True, dtype=float))
    kept: list[str] = []
    for name in numbers.columns:
        design = np.column_stack([np.ones(len(numbers)), numbers[[*kept, name]]])
        if np.linalg.matrix_rank(design) == len(kept) + 2:
            kept.append(name)
    return numbers[kept]
