"""Videos of a run, and fights against it in a window."""
