"""What alerts and suggested cutoffs both go by. core/model/params.py explains them."""

WIDE = 0.4
LARGE_SHARE = 0.2
