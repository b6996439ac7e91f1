"""Multi-Agent MuJoCo: one body, whose joints are shared out among a team."""
