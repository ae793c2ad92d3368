"""Other ways to look at a channel before it is scanned: as counts, in context, or by its pattern."""
