"""The files that can be taken from a study."""
