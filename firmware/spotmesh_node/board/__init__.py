"""What joins the node to an ESP32: its radio, uplinks, GPS, power and main loop."""

COLLECT_AFTER = 8192
"""Bytes allocated. The heap never compacts, so collecting early keeps what lives on from scattering."""
