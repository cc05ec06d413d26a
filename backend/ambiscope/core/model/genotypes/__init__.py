"""The donors and the soup: genotypes that are given, learned or discovered."""
