"""Keeping the built exports within bounds."""

import time
from contextlib import suppress

from ambiscope.store.config import GB
from ambiscope.store.database import Store
from ambiscope.store.usage import free_bytes

_KEPT_SECONDS = 86400
_FETCH_SECONDS = 10  # a file that is this new may not have been picked up yet


def trim_exports(store: Store) -> None:
    """Keep those last asked for, as far as they fit the cache and the room on the disk."""
    found = []
    for path in store.folders.all_exports():
        with suppress(FileNotFoundError):
            found.append((time.time() - (stat := path.stat()).st_mtime, stat.st_size, path))
    room = min(store.config.export_cache_gb * GB, free_bytes(store))
    for age, size, path in sorted(found):
        room -= size
        if age > _KEPT_SECONDS or (room < 0 and age > _FETCH_SECONDS):
            path.unlink(missing_ok=True)
