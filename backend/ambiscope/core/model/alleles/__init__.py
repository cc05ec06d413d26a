"""Alleles as a source: base calls, and their likelihood under given donors."""
