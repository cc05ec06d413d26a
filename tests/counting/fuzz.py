"""Feeds damaged BAM, GTF and BED files to the parsers, with numba's bounds checks on.

    python -m tests.counting.fuzz SECONDS [FIRST_SEED]

Each file must be counted or refused with an InputError. A failure prints its seed.
"""

import faulthandler
import gzip
import itertools
import os
import random
import struct
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

EDGES = [0, 1, -1, -2, 31, 32, 127, 255, 256, 2**16 - 1, 2**24, 2**31 - 1, -(2**31)]


def changed(rng, data, hot=()):
    """A few bytes set, flipped, dropped or repeated; half of the time near a `hot` offset."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        near = hot and rng.random() < 0.5
        at = rng.choice(hot) + rng.randrange(48) if near else rng.randrange(len(data) + 1)
        old = data[at : at + 4]
        data[at : at + 4] = rng.choice(
            [
                struct.pack("<i", rng.choice(EDGES)),
                rng.randbytes(1) + old[1:],
                bytes(byte ^ 1 << rng.randrange(8) for byte in old[:1]) + old[1:],
                bytes([rng.choice(b'\0\t\n ,;"-ZBAci9')]) + old[1:],
                rng.choice([old[1:], old * 2, rng.randbytes(4)]),
            ]
        )
    return bytes(data)


def record_starts(data):
    at = 12 + struct.unpack_from("<i", data, 4)[0]
    for _ in range(struct.unpack_from("<i", data, at - 4)[0]):
        at += 8 + struct.unpack_from("<i", data, at)[0]
    while at < len(data):
        yield at
        at += 4 + struct.unpack_from("<i", data, at)[0]


class Fuzzer:
    def __init__(self, folder):
        from tests.counting import files

        self.folder = folder
        self.gtf = files.write_gtf(folder / "clean.gtf", files.random_genes(0))
        self.bed = files.write_bed(
            folder / "clean.bed", [(c, at, at + 99) for c, at in files.SPOTS]
        )
        rna = files.random_rna(0, 40)
        lists = [
            f"{line}\tgn:Z:a,b,b\tgs:Z:+,-,-\tgf:Z:UTR,CODING,UTR".replace("GX:", "gx:").replace(
                "RE:", "re:"
            )
            for line in rna
        ]
        numbers = [line.replace("CB:Z:7", "CB:i:70000") for line in rna]
        self.cases = [
            ("rna", numbers, {}),
            ("rna", lists, {}),
            ("rna", rna, {"gtf": self.gtf}),
            (
                "atac",
                files.random_atac(0, 20),
                {
                    "peaks": self.bed,
                    "exclude": files.write_bed(folder / "x.bed", [("chr2", 0, 510)]),
                },
            ),
        ]
        self.clean = [
            files.write_bam(folder / f"{i}.bam", case[1]) for i, case in enumerate(self.cases)
        ]

    def run(self, seed):
        """What became of one damaged file."""
        from ambiscope.base.errors import InputError
        from ambiscope.base.settings import CountSettings, Inputs
        from ambiscope.core.counting.alignments import ModalityAlignments
        from ambiscope.core.counting.count import count_modality
        from ambiscope.core.counting.work import Buffers, Work
        from tests.counting.files import SITES, bgzf

        rng = random.Random(seed)
        case = rng.randrange(len(self.cases))
        modality, _, annotations = self.cases[case]
        role, bam, damaged = f"{modality}_bam", self.clean[case], self.folder / "damaged"
        inputs = {role: bam, **annotations}
        records = gzip.decompress(bam.read_bytes())
        # The inspection would refuse most damage first, so mostly it is shown the clean file.
        behind_inspection = False
        if annotations and rng.random() < 0.4:
            role = rng.choice(list(annotations))
            damaged.write_bytes(changed(rng, annotations[role].read_bytes()))
        elif rng.random() < 0.1:
            damaged.write_bytes(changed(rng, bgzf(records, 500)))
        else:
            cut = records[: rng.randrange(len(records))]
            records = (
                cut if rng.random() < 0.1 else changed(rng, records, [*record_starts(records)])
            )
            damaged.write_bytes(bgzf(records, rng.choice([100, 1000, 60_000])))
            behind_inspection = rng.random() < 0.8
        try:
            if behind_inspection:
                library = ModalityAlignments(modality, Inputs(**inputs), CountSettings())
                file = type(library.files[0])(damaged)
                if file.header.contigs != library.files[0].header.contigs:
                    return "other contigs"
                library.files[0] = file
            else:
                library = ModalityAlignments(
                    modality, Inputs(**inputs | {role: damaged}), CountSettings()
                )
            buffers = Buffers(data=1, rows=rng.choice([1, 64]), names=1, batch=rng.choice([8, 999]))
            count_modality(Work(library, SITES, rng.choice([1, 2]), False, buffers), lambda _: None)
        except InputError as error:
            return error.code
        return "counted"


def bounds_are_checked():
    import numba
    import numpy as np

    from ambiscope.core.inputs.bam_bytes import load_i32

    try:
        numba.njit(lambda data: load_i32(data, 1))(np.zeros(4, np.uint8))
    except IndexError:
        return True
    return False


def main(seconds, seeds):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": f"{folder}/cache"}
        assert bounds_are_checked()
        from ambiscope.core.counting import scan

        scan._SMALLEST_SPAN["BAM"] = 1000
        fuzzer, outcomes = Fuzzer(Path(folder)), Counter()
        for seed in seeds:
            if time.process_time() > seconds:
                break
            faulthandler.dump_traceback_later(300, exit=True)
            try:
                outcomes[fuzzer.run(seed)] += 1
            except BaseException:
                print(f"Seed {seed} failed.", file=sys.stderr)
                raise
    return dict(outcomes.most_common())


if __name__ == "__main__":
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    print(main(float(sys.argv[1]), itertools.count(first)))
