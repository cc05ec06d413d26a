# The barcodes that emptyDrops calls cells in a raw mtx folder, at its manual's false discovery rate.
suppressMessages({library(Matrix); library(DropletUtils)})
folder <- commandArgs(trailingOnly = TRUE)[1]
raw <- as(readMM(gzfile(file.path(folder, "matrix.mtx.gz"))), "CsparseMatrix")
set.seed(1)
writeLines(readLines(file.path(folder, "barcodes.tsv.gz"))[which(emptyDrops(raw)$FDR <= 0.001)])
