"""A module for each of the JOB_KINDS, whose `@job_task` gives JSON or None."""
