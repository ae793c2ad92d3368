"""Runs inside a virtual board, under MicroPython: stand-ins for the modules that only an ESP32 has."""
