"""The networks: torch modules that know nothing of environments, learning rules or Ray."""
