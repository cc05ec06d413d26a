"""Functions of a finished study: its libraries read as one, and cutoffs across them."""
