"""OpenSpiel's two-player games, for leagues."""
