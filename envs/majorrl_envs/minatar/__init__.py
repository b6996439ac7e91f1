"""MinAtar's five small games."""
