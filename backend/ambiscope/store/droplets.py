"""A run's droplet table, as rows of the database."""

import io
from collections.abc import Collection, Iterable
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, cast

from sqlalchemy import func, literal_column, select
from sqlalchemy.orm import Session

from ambiscope.base.columns import DROPLET_COLUMNS, DTYPES
from ambiscope.store.database import Store
from ambiscope.store.errors import not_found
from ambiscope.store.tables import droplets

if TYPE_CHECKING:
    import pandas as pd

_DTYPES = {column.name: DTYPES[column.kind] for column in DROPLET_COLUMNS}
_BATCH = 10_000


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _cursor(session: Session) -> Any:
    """The driver's own cursor: SQLAlchemy has no COPY, and would make an object of each row."""
    return cast(Any, session.connection().connection.driver_connection).cursor()


def insert_droplets(store: Store, session: Session, run_id: str, table: "pd.DataFrame") -> None:
    filled = [name for name in _DTYPES if table[name].notna().any()]
    target = f"droplets ({_quoted(['run_id', 'position', *filled])})"
    for first in range(0, len(table), _BATCH):
        batch = table.iloc[first : first + _BATCH]
        values = [
            batch[name].to_numpy(object, na_value=cast(Any, None)).tolist() for name in filled
        ]
        rows = zip([run_id] * len(batch), range(first, first + len(batch)), *values, strict=True)
        if store.is_sqlite:
            marks = ", ".join("?" * (len(filled) + 2))
            session.connection().exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", [*rows])
        else:
            with _cursor(session).copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def read_droplets(store: Store, run_id: str, names: Collection[str] = _DTYPES) -> "pd.DataFrame":
    """The table as `base.run_folder.Run.droplets` gives it: the same rows, order and types."""
    import pandas as pd

    with store.read() as session:
        counts = (func.count(literal_column(_quoted([name]))) for name in names)
        size, *held = session.execute(
            select(func.count(), *counts).where(droplets.c.run_id == run_id)
        ).one()
        filled = list(compress(names, held))  # a third or more of the columns are blank
        # Filled in place, since joining the batches would take twice the memory.
        columns = {name: pd.Series(index=range(size), dtype=_DTYPES[name]) for name in names}
        for first in range(0, size, _BATCH):
            batch = _read_batch(store, session, run_id, filled, first)
            if len(batch) < min(_BATCH, size - first):
                raise not_found("run")  # deleted meanwhile
            for name in filled:
                columns[name].array[first : first + _BATCH] = batch[name].array
    return pd.DataFrame(columns, copy=False)


def _read_batch(
    store: Store, session: Session, run_id: str, names: list[str], first: int
) -> "pd.DataFrame":
    import pandas as pd

    query = (
        f"SELECT {_quoted(names)} FROM droplets "
        "WHERE run_id = %s AND position BETWEEN %s AND %s ORDER BY position"
    )
    cursor, values = _cursor(session), [run_id, first, first + _BATCH - 1]
    if store.is_sqlite:
        return _frame(cursor.execute(query.replace("%s", "?"), values).fetchall(), names)
    with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)", values) as copy:
        text = io.BytesIO(b"".join(copy))
    return pd.read_csv(
        text, dtype=_DTYPES, keep_default_na=False, na_values=[""], float_precision="round_trip"
    )


def _frame(rows: list[tuple[Any, ...]], names: list[str]) -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    def column(name: str, cells: Any) -> Any:
        if _DTYPES[name] != "object":
            return pd.Series(cells.astype(float), dtype=_DTYPES[name])
        code, labels = pd.factorize(cells)  # one string for each label, not for each droplet
        return pd.Series(np.append(labels, np.nan)[code], dtype=object)

    table = np.fromiter(chain.from_iterable(rows), object, len(rows) * len(names))
    return pd.DataFrame({n: column(n, table[i :: len(names)]) for i, n in enumerate(names)})
