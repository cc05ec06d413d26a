"""How the checks say what they found."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from ambiscope.base.columns import DECIMALS
from ambiscope.base.run_folder import Run

ROUNDING = 100 * 10.0**-DECIMALS  # allows for a sum of rounded numbers


class Damage(Exception):
    """Its text is the cause, as a sentence."""


def require(holds: object, cause: str) -> None:
    if not holds:
        raise Damage(cause)


def refuse_rows(table: pd.DataFrame, wrong: Any, cause: str) -> None:
    """Name the first `wrong` row. In `cause`, `{column}` stands for that row's value."""
    if len(rows := np.flatnonzero(pd.Series(wrong).fillna(False))):
        row = table.iloc[rows[0]]
        values = {str(k): "blank" if pd.isna(v) else str(v)[:60] for k, v in row.items()}
        more = f" ({len(rows):,} rows are like this)" if len(rows) > 1 else ""
        raise Damage(f"{cause.format_map(values)}{more}.")


def require_files(run: Run, *names: str) -> None:
    for name in names:
        require((run.folder / name).is_file(), f"Its {name} is missing.")


@contextmanager
def unzipped(run: Run, name: str) -> Iterator[gzip.GzipFile]:
    require_files(run, name)
    try:
        with gzip.open(run.folder / name) as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Damage(f"Its {name} is cut short or damaged.") from None
