"""What the model's alerts and the suggested cutoffs both go by. core/model/params.py explains them."""

WIDE = 0.4
LARGE_SHARE = 0.2
