"""Hashtags and antibodies: a few deep features, each counted as soup plus what a cell carries."""
