import shutil
from pathlib import Path


def unpack_released_runs(folder):
    """multiome, matrix, cellsnp and learned: written by 0.1.0, from 45 simulated nuclei."""
    shutil.unpack_archive(Path(__file__).with_name("runs-0.1.0.tar.xz"), folder, filter="data")
    return folder
