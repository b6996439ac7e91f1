"""SMAC and SMACv2: battles in StarCraft II, each game behind a process of its own."""
