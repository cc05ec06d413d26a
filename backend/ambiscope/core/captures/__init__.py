"""Several captures in one input: telling them apart, fitting each alone, and joining results."""
