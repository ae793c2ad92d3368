"""Live sources of readings, and the one check that all of them pass."""
