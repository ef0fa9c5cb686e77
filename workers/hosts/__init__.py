"""Host processes, from the worker's side."""
