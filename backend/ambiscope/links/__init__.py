"""A finished run's gene-peak links, which need both `core` and `qc`."""
