"""Fragments files: a line for each ATAC fragment, with its contig, start, end and barcode."""
