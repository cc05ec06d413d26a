"""Writing BGZF from several threads: each packs its own bytes, and the results are joined."""

import struct
from collections.abc import Callable

import deflate

from ambiscope.core.inputs.bgzf import END_MARKER

BLOCK = 0xFF00
_HEADER = END_MARKER[:16]
_PLAIN_HEADER = 10
_LEVEL = 2

Gzip = Callable[[bytes | memoryview], bytes]


def pack_block(data: bytes | memoryview, gzip: Gzip | None = None) -> bytes:
    """At most BLOCK bytes as one block."""
    body = memoryview(gzip(data) if gzip else deflate.gzip_compress(data, _LEVEL))[_PLAIN_HEADER:]
    return _HEADER + struct.pack("<H", len(_HEADER) + len(body) + 1) + body


def pack(data: bytes) -> bytes:
    view = memoryview(data)
    return b"".join(pack_block(view[at : at + BLOCK]) for at in range(0, len(data), BLOCK))
