"""Environments written for other libraries, behind our contract."""
