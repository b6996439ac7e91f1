"""Arena: a two-player fighting game."""
