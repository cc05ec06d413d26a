"""Checks look at files and counts, and report or refuse. `core.loading` calls them."""
