"""Molecules that other spans may have reads of: set aside by the scan, joined by the merge."""

from itertools import pairwise

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I64, Array, starts_of
from ambiscope.core.counting.molecules import collapse_rows, copy_rows
from ambiscope.core.counting.rows import ROW, VOTE
from ambiscope.core.counting.tally import Collector, Finished, new_batch
from ambiscope.core.counting.work import Work
from ambiscope.core.threads import map_threads

_MOST_SHARDS = 256


class HeldRows:
    """Collects batches of rows, each with a batch of their votes."""

    def __init__(self, work: Work) -> None:
        self._shelf, self._batch = work.shelf, work.buffers.batch // 4
        self._stored: tuple[list[spill.Items], list[spill.Items]] = [], []
        self._rows, self._votes = np.empty(0, ROW), np.empty(0, VOTE)
        self._n_rows = self._n_votes = 0

    def add(self, rows: Array, votes: Array, chosen: I64) -> None:
        if not len(chosen):
            return
        if self._n_rows + len(chosen) > len(self._rows) or self._n_votes + len(votes) > len(
            self._votes
        ):
            self.close()
            self._rows = new_batch(self._batch + len(chosen), ROW)
            self._votes = new_batch(self._batch + len(votes), VOTE)
        free = self._rows[self._n_rows :]
        self._n_votes = copy_rows(rows, votes, chosen, free, self._votes, self._n_votes)
        self._n_rows += len(chosen)

    def close(self) -> tuple[list[spill.Items], list[spill.Items]]:
        """End the batch that is being filled. Gives all batches of rows, and of votes."""
        if self._n_rows:
            self._stored[0].append(self._shelf.put(self._rows[: self._n_rows]))
            self._stored[1].append(self._shelf.put(self._votes[: self._n_votes]))
        self._n_rows = self._n_votes = 0
        return self._stored


def join_held(
    work: Work, rows: list[spill.Items], votes: list[spill.Items], n_barcodes: int
) -> list[Finished]:
    """Finish the held molecules, dealt by barcode into shards that are small enough to be quick."""
    n_shards = min(sum(map(len, rows)) // (4 * work.buffers.rows) + 1, _MOST_SHARDS)
    dealt = map_threads(
        lambda i: _deal(rows[i], votes[i], n_shards), range(len(rows)), work.threads
    )
    edges = np.array(dealt, np.int64).reshape(len(rows), n_shards + 1, 2)

    def join(first_shard: int) -> Finished:
        collector = Collector(work)
        for shard in range(first_shard, n_shards, work.threads):
            starts, ends = edges[:, shard], edges[:, shard + 1]
            n_rows, n_votes = (ends - starts).sum(axis=0).tolist()
            own, own_votes = np.empty(n_rows, ROW), np.empty(n_votes, VOTE)
            n_rows = n_votes = 0
            for batch, batch_votes, start, end in zip(rows, votes, starts, ends, strict=True):
                some = batch[start[0] : end[0]], batch_votes[start[1] : end[1]]
                n_votes = copy_rows(
                    *some, np.arange(len(some[0])), own[n_rows:], own_votes, n_votes
                )
                n_rows += len(some[0])
            own = collapse_rows(own.take(np.argsort(own["start"])), own_votes)
            collector.add(own, own_votes, n_barcodes)
        return collector.close(n_barcodes)

    return map_threads(join, range(min(work.threads, n_shards)), work.threads)


def _deal(rows: spill.Items, votes: spill.Items, n_shards: int) -> I64:
    """Reorder a batch so that each shard stands alone. Gives [shard, its first row | vote]."""
    old = rows[:], votes[:]
    new_rows, new_votes = map(np.empty_like, old)
    shard = (old[0]["barcode"] % n_shards).astype(np.uint8)
    order, edges = np.argsort(shard, kind="stable"), np.zeros((n_shards + 1, 2), np.int64)
    edges[:, 0] = starts_of(np.bincount(shard, minlength=n_shards))
    for (first, at), after in pairwise(edges):
        chosen = order[first : after[0]]
        after[1] = at + copy_rows(*old, chosen, new_rows[first:], new_votes[at:], 0)
    rows[:], votes[:] = new_rows, new_votes
    return edges
