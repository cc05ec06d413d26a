"""A matrix's leading singular vectors, from a few products with it."""

from collections.abc import Callable

import numpy as np

from ambiscope.base.arrays import F32

Product = Callable[[F32], F32]


def leading_axes(
    times: Product, transposed_times: Product, n_rows: int, most: int, steps: int
) -> tuple[F32, F32]:
    """The `most` largest squared singular values, falling, and their axes as [column, axis].

    Block Lanczos from a fixed start. ARPACK would read the matrix ten times as often.
    """
    block = np.random.default_rng(0).standard_normal((n_rows, most), np.float32)
    bases, images = np.zeros((n_rows, 0), np.float32), list[F32]()
    while len(images) < steps and bases.shape[1] < n_rows:
        block = (times(images[-1]) if images else block)[:, : n_rows - bases.shape[1]]
        for _ in range(2):  # once the bases span the matrix, the first pass leaves only rounding
            block = np.linalg.qr(block - bases @ (bases.T @ block))[0]
        bases = np.hstack([bases, block])
        images.append(transposed_times(block))
    image = np.hstack(images)
    values, vectors = (each[..., ::-1][..., :most] for each in np.linalg.eigh(image.T @ image))
    return values, image @ (vectors / np.sqrt(np.where(values > 0, values, np.inf)))
