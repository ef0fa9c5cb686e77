"""Celery workers. Each hands the calls of its pool to host processes."""
