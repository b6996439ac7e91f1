"""Leagues: a population, who plays whom, and the stages that grow it."""
