"""The worker: Celery tasks that run the core on the store's jobs."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger(__name__).setLevel(logging.INFO)
