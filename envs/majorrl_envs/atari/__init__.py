"""Atari 2600 games, on ale-py's vector environment."""
