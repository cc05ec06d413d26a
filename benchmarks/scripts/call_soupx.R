# SoupX as its vignette runs it. Arguments: a raw mtx folder, a table of cells, an output folder.
suppressMessages({library(Matrix); library(SoupX)})
paths <- commandArgs(trailingOnly = TRUE)
raw <- as(readMM(gzfile(file.path(paths[1], "matrix.mtx.gz"))), "CsparseMatrix")
rownames(raw) <- read.delim(file.path(paths[1], "features.tsv.gz"), header = FALSE)[[1]]
colnames(raw) <- readLines(file.path(paths[1], "barcodes.tsv.gz"))
cells <- read.delim(paths[2])
channel <- SoupChannel(raw, raw[, cells$barcode])
channel <- setClusters(channel, setNames(as.character(cells$cluster), cells$barcode))
channel <- autoEstCont(channel, doPlot = FALSE, forceAccept = TRUE, verbose = FALSE)
invisible(writeMM(adjustCounts(channel, verbose = 0), file.path(paths[3], "corrected.mtx")))
found <- data.frame(barcode = cells$barcode, rho_rna = channel$metaData[cells$barcode, "rho"])
write.csv(found, file.path(paths[3], "rho.csv"), row.names = FALSE)
