"""The app for Celery's own command, as in `celery -A ambiscope_worker inspect active`."""

from ambiscope.store.broker import celery_app
from ambiscope.store.config import load_config

app = celery_app(load_config())
