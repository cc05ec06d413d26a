"""Evidence for a second cell that needs no alleles: from genes, peaks and overlapping fragments."""
