# Loads a study's kept cells as a Seurat object, from cells.h5mu or else cells.h5ad in this folder.
# The assays RNA, ATAC and ADT have the CORRECTED counts; RNAraw and so on have those observed.
# It needs the package hdf5r. R holds up to 2^31 counts in a matrix, or about a million cells.
library(Seurat)

multiome <- file.exists("cells.h5mu")
h5 <- hdf5r::H5File$new(if (multiome) "cells.h5mu" else "cells.h5ad", "r")

read_column <- function(node) {
    if (inherits(node, "H5Group")) {
        labels <- read_column(node[["categories"]])
        return(factor(read_column(node[["codes"]]), seq_along(labels) - 1, labels))
    }
    values <- if (node$dims > 0) node$read() else character()
    if (is.character(values)) Encoding(values) <- "UTF-8"
    values
}
read_names <- function(table) read_column(table[[hdf5r::h5attr(table, "_index")]])
read_counts <- function(data, name) {
    labels <- list(read_names(data[["var"]]), read_names(data[["obs"]]))
    part <- function(part) read_column(data[[paste(name, part, sep = "/")]])
    Matrix::sparseMatrix(
        i = part("indices"), p = as.integer(part("indptr")), x = as.numeric(part("data")),
        dims = lengths(labels), dimnames = labels, index1 = FALSE
    )
}

assays <- list()
modalities <- if (multiome) paste0("mod/", hdf5r::h5attr(h5[["mod"]], "mod-order"))
for (data in if (multiome) lapply(modalities, function(name) h5[[name]]) else list(h5)) {
    type <- as.character(read_column(data[["var/feature_types"]])[1])
    name <- switch(type, Peaks = "ATAC", "Antibody Capture" = "ADT", "RNA")
    assays[[name]] <- read_counts(data, "layers/corrected")
    assays[[paste0(name, "raw")]] <- read_counts(data, "X")
}
columns <- hdf5r::h5attr(h5[["obs"]], "column-order")
Encoding(columns) <- "UTF-8"
qc <- data.frame(
    setNames(lapply(columns, function(name) read_column(h5[["obs"]][[name]])), columns),
    row.names = read_names(h5[["obs"]]), check.names = FALSE
)
h5$close_all()

cells <- Reduce(intersect, lapply(assays, colnames)) # Seurat needs the same cells in every assay
assays <- lapply(assays, function(assay) assay[, cells, drop = FALSE])
object <- CreateSeuratObject(assays[[1]], assay = names(assays)[1], meta.data = qc[cells, ])
for (name in names(assays)[-1]) object[[name]] <- CreateAssayObject(assays[[name]])
Idents(object) <- "cluster"
cat("Loaded", length(cells), "of the", nrow(qc), "kept cells as object.\n")
