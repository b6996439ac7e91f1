"""Google Research Football, driven straight through its engine."""
