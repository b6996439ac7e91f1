"""The networks: torch modules that know nothing of environments, learning rules or Ray."""

# Each side of a thumbnail is this many times shorter. It is here so that memory can be sized without torch.
THUMBNAIL_SHRINK = 4
