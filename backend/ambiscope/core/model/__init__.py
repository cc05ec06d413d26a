"""The statistical model. docs/methods.md specifies it, and `fit.py` runs its stages in order."""
