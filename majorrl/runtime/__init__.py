"""Where the collectors and the learner run. Nothing outside this package imports Ray."""
