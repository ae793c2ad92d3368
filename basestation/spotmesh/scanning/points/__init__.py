"""Hotspots of case points against baseline points, as polygons (Zeng, Chang and Chen)."""
