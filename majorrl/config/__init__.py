"""Settings: their schema, their presets and how they are read."""
