"""A run: its loop, its folder, and what is done with the result."""
