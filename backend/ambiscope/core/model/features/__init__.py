"""Genes and peaks as a source: clusters, their profiles, and what those say of rho."""
