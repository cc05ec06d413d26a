"""Scripts that load the kept droplets into scanpy and Seurat, from the files beside them."""

import json
from collections.abc import Callable

from ambiscope.base.columns import DROPLET_COLUMNS
from ambiscope.base.corrected import CORRECTED_H5
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports.tables import FORMULA

# Where a script finds one of the run's files, such as droplets.csv.
Locate = Callable[[str], str]

_OWN_COUNTS = "raw_feature_bc_matrix.h5"


def _quoted(*texts: str) -> str:
    """As Python and R both read them."""
    return ", ".join(json.dumps(text, ensure_ascii=False) for text in texts)


def _text_columns(droplets: Droplets) -> str:
    names = [column.name for column in DROPLET_COLUMNS if column.kind == "text"]
    names = [*names, "reason", *(["condition"] if droplets.annotations.conditions else [])]
    return ",\n    ".join(_quoted(*names[at : at + 6]) for at in range(0, len(names), 6))


def _counts(droplets: Droplets, locate: Locate) -> tuple[str, str, str]:
    """The file of counts, what to call them, and a comment on them."""
    if (droplets.run.folder / CORRECTED_H5).exists():
        note = "their CORRECTED counts: the soup is taken out"
        return _quoted(locate(CORRECTED_H5)), "corrected counts", note
    note = "your own UNCORRECTED counts: this run has none"
    return _quoted(_OWN_COUNTS), "uncorrected counts", note


def _covariates(droplets: Droplets) -> list[str]:
    rho = [*map(droplets.rho_column, droplets.modalities), *["rho_adt"] * droplets.has("rho_adt")]
    return rho or ["sample"]


def scanpy_script(droplets: Droplets, locate: Locate) -> str:
    file, counts, note = _counts(droplets, locate)
    covariates = " and ".join(_covariates(droplets))
    return f"""\
# Loads the kept droplets, with {note}.
# Run it in the folder that holds these two files.
import pandas as pd
import scanpy as sc

counts_file = {file}
table_file = {_quoted(locate("droplets.csv"))}

# Labels such as NA and 001 stay text, and lose the ' that guards them in a spreadsheet.
labels = [
    {_text_columns(droplets)},
]
qc = pd.read_csv(table_file, dtype=dict.fromkeys(labels, str), keep_default_na=False, na_values="")
for name in labels:
    qc[name] = qc[name].str.replace(r"^'(?={FORMULA})", "", regex=True).astype("category")
qc = qc[qc["kept"]].astype({{"barcode": str}}).set_index("barcode")

adata = sc.read_10x_h5(counts_file, gex_only=False)
adata.var_names_make_unique()
adata = adata[adata.obs_names.isin(qc.index)].copy()
if not adata.n_obs:
    raise ValueError(f"None of the kept droplets is in {{counts_file}}.")
adata.obs = adata.obs.join(qc)
print(f"Loaded the {counts} of {{adata.n_obs}} of the {{len(qc)}} kept droplets as adata.")
# Give your tests {covariates} as a covariate, unless it differs between the groups.
"""


def seurat_script(droplets: Droplets, locate: Locate) -> str:
    file, counts, note = _counts(droplets, locate)
    only_peaks = list(droplets.features or droplets.modalities) == ["atac"]
    only_assay = "ATAC" if only_peaks else "RNA"
    if not droplets.features and droplets.run.summary.fitted.antibody_soup:
        only_assay = "ADT"
    covariates = _quoted(*_covariates(droplets))
    return f"""\
# Loads the kept droplets, with {note}.
# Run it in the folder that holds these two files. It needs the package hdf5r.
library(Seurat)

counts_file <- {file}
table_file <- {_quoted(locate("droplets.csv"))}

# Labels such as NA and 001 stay text, and lose the ' that guards them in a spreadsheet.
labels <- c(
    {_text_columns(droplets)}
)
classes <- setNames(rep("character", length(labels)), labels)
qc <- read.csv(table_file, colClasses = classes, na.strings = "", encoding = "UTF-8")
qc[labels] <- lapply(qc[labels], sub, pattern = "^'({FORMULA})", replacement = "\\\\1")
qc <- qc[as.logical(qc$kept), ]
rownames(qc) <- qc$barcode

counts <- Read10X_h5(counts_file)
if (is.list(counts)) {{
    assays <- Filter(Negate(is.null), list(
        RNA = counts[["Gene Expression"]], ATAC = counts$Peaks, ADT = counts[["Antibody Capture"]]
    ))
}} else {{
    assays <- list({only_assay} = counts)
}}
cells <- intersect(colnames(assays[[1]]), rownames(qc))
if (length(cells) == 0) stop("None of the kept droplets is in ", counts_file)
assays <- lapply(assays, function(assay) assay[, cells, drop = FALSE])
object <- CreateSeuratObject(assays[[1]], assay = names(assays)[1], meta.data = qc[cells, ])
for (name in names(assays)[-1]) object[[name]] <- CreateAssayObject(assays[[name]])
cat("Loaded the {counts} of", length(cells), "of the", nrow(qc), "kept droplets as object.\\n")
# With the ambient fraction as a covariate, unless it differs between the groups:
# FindAllMarkers(object, test.use = "LR", latent.vars = c({covariates}))
"""
