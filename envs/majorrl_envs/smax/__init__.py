"""SMAX, the battle simulator of JaxMARL."""
