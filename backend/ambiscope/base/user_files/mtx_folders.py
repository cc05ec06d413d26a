"""What each pipeline calls the files of a Matrix Market folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Maker = Literal["10x", "Parse", "bustools", "alevin-fry"]


@dataclass(frozen=True)
class MtxFiles:
    maker: Maker
    matrices: tuple[str, ...]  # to be added up
    barcodes: str
    features: str
    feature_names: str | None = None  # where they have a file of their own

    @property
    def names(self) -> list[str]:
        return [*self.matrices, self.barcodes, self.features, *filter(None, [self.feature_names])]


@dataclass(frozen=True)
class _Layout:
    """The ends of the names. They may share a prefix, and each may be gzipped."""

    maker: Maker
    matrices: tuple[str, ...]
    barcodes: str
    features: tuple[str, ...]  # one of these
    feature_names: str | None = None


_KB_LISTS = ".barcodes.txt", (".genes.txt",), ".genes.names.txt"
_PARSE_LISTS = "cell_metadata.csv", ("all_genes.csv", "genes.csv")
_LAYOUTS = (
    _Layout("10x", ("matrix.mtx",), "barcodes.tsv", ("features.tsv", "genes.tsv", "peaks.bed")),
    _Layout("Parse", ("count_matrix.mtx",), *_PARSE_LISTS),
    _Layout("Parse", ("DGE.mtx",), *_PARSE_LISTS),
    _Layout("bustools", (".mature.mtx", ".nascent.mtx", ".ambiguous.mtx"), *_KB_LISTS),
    _Layout("bustools", (".mtx",), *_KB_LISTS),
    _Layout("alevin-fry", ("quants_mat.mtx",), "quants_mat_rows.txt", ("quants_mat_cols.txt",)),
)


def is_stock_mtx_name(name: str) -> bool:
    """Whether it is one of a folder's files, with no prefix of the user's."""
    end = name.removesuffix(".gz").removeprefix("cells_x_genes")
    return any(end in (*one.matrices, one.barcodes, *one.features) for one in _LAYOUTS)


def mtx_files(names: Iterable[str]) -> MtxFiles | None:
    """The matrix, barcodes and features among a folder's files."""
    listed = {name.removesuffix(".gz"): name for name in sorted(names)}
    return next(filter(None, (_find(layout, listed) for layout in _LAYOUTS)), None)


def _find(layout: _Layout, listed: dict[str, str]) -> MtxFiles | None:
    end = layout.matrices[0]
    prefixes = sorted((name.removesuffix(end) for name in listed if name.endswith(end)), key=len)
    if not prefixes or (len(prefixes) > 1 and prefixes[0]):
        return None

    def present(*ends: str | None) -> list[str]:
        return [listed[prefixes[0] + end] for end in ends if end and prefixes[0] + end in listed]

    matrices, barcodes = present(*layout.matrices), present(layout.barcodes)
    features, names = present(*layout.features), present(layout.feature_names)
    if len(matrices) < len(layout.matrices) or not barcodes or not features:
        return None
    return MtxFiles(layout.maker, tuple(matrices), barcodes[0], features[0], *names)
