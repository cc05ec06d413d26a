"""A module for each of the JOB_KINDS, whose `run` takes a `JobContext` and gives JSON or None."""
