"""After an alarm: which hotspot comes first, and where each is heading."""
