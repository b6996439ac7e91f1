"""The networks: torch modules that know nothing of environments, learning rules or Ray."""

# These are here so that memory can be sized without torch.
THUMBNAIL_SHRINK = 4  # each side of a thumbnail is this many times shorter
PATCH, TILE = 4, 3  # their sides, in pixels and in patches

# Parts of a game's observations that condition a player.
ELEMENT = "element"  # ids: a row for the player and one for its opponent, each beginning with the character
GRAPH_ROW = "graph_row"
