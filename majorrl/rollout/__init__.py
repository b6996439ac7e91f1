"""Playing a task with a policy, and the record of that play."""
