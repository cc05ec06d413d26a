"""A fit as tables, fitted values, alerts and learned genotypes."""
