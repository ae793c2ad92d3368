"""A set of sequence numbers, kept as ranges."""


class Ranges:
    def __init__(self, edges: "list[int] | None" = None) -> None:
        self.edges = edges or []
        """Start, stop, start, stop ..., rising. A stop is not in the set."""

    def __contains__(self, number: int) -> bool:
        return self._passed(number) % 2 == 1

    def stop(self) -> int:
        """One more than the highest number in the set."""
        return self.edges[-1] if self.edges else 0

    def add(self, start: int, stop: int) -> None:
        edges = self.edges
        if start >= stop:
            return
        if edges and edges[-1] == start:
            edges[-1] = stop
            return
        low, high = self._passed(start - 1), self._passed(stop)
        edges[low:high] = ([] if low % 2 else [start]) + ([] if high % 2 else [stop])

    def _passed(self, number: int) -> int:
        """How many edges are at or below the number. MicroPython has no bisect."""
        low, high = 0, len(self.edges)
        while low < high:
            middle = (low + high) // 2
            if self.edges[middle] <= number:
                low = middle + 1
            else:
                high = middle
        return low
