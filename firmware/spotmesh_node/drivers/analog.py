"""A probe with a voltage output, on an ADC1 pin."""

from machine import ADC, Pin


class Driver:
    def __init__(self, pin: int) -> None:
        self._adc = ADC(Pin(pin), atten=ADC.ATTN_11DB)

    def read(self) -> "dict[str, float]":
        # The radio's bursts put spikes on the ADC, so only the middle half of the conversions counts.
        microvolts = sorted(self._adc.read_uv() for _ in range(16))[4:12]
        return {"volts": sum(microvolts) / 8_000_000}
