"""The wire format, one source for MicroPython and CPython. It does no I/O."""
