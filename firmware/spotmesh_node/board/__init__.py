"""What joins the node to an ESP32: its radio, uplinks, GPS, power and main loop."""
