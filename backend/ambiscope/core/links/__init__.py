"""Tests of whether a gene and a peak vary together. docs/links.md specifies them."""
