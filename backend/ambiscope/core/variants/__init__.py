"""Finding SNPs in the reads, where no VCF lists them."""
