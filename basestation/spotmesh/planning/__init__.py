"""Before an alarm: where to put sensors, what a rule would cost, and where to sample next."""
