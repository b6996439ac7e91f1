"""Turns the code that acts and learns into native code, without a second copy of it."""
