"""A run's added tables, on SQLite and on PostgreSQL."""

import pytest

from ambiscope.base.errors import InputError
from ambiscope.qc.annotations import Labels
from ambiscope.store import labels, results


def test_calls_of_one_name_are_numbered_up_to_the_limit(store, user, made_up_run):
    run = results.add_run(store, user, made_up_run, "A run")

    def add(number):
        table = Labels(kind="calls", file='Zoë "1".tsv', summary=f"{number}", labels=[])
        return labels.add_table(store, run, table).file

    added = {add(number): f"{number}" for number in range(12)}
    assert list(added)[:2] == ['Zoë "1".tsv', 'Zoë "1" (2).tsv']
    with pytest.raises(InputError, match="can have 12 tables"):
        add(12)
    assert {table.file: table.summary for table in labels.list_tables(store, run)} == added
