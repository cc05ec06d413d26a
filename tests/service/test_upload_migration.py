from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import text

from ambiscope.store import accounts, database, files


def test_an_upload_from_the_first_tables_can_be_listed_and_renamed(config):
    old, settings = database.Store(config), Config()
    old.folders.create()
    settings.set_main_option("script_location", str(Path(database.__file__).parent / "migrations"))
    with old.write() as session:
        settings.attributes["connection"] = session.connection()
        command.upgrade(settings, "1")
        session.execute(text("INSERT INTO users (id, name) VALUES ('u', 'local')"))
        columns = "id, owner_id, name, size, complete, created_at"
        session.execute(
            text(f"INSERT INTO files ({columns}) VALUES ('f', 'u', 'a.bam', 5, true, 0)")
        )
    old.engine.dispose()

    store = database.open_store(config)
    user = accounts.link_user(store)
    files.set_label(store, user, "f", "Pool 1")
    assert [(f.name, f.label, f.size) for f in files.list_files(store, user)] == [
        ("a.bam", "Pool 1", 5)
    ]
    store.engine.dispose()
