"""Test rigs: a simulated radio, virtual boards and replayed telemetry."""
