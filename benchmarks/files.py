"""The table reader beside pandas, which is told the layout, at the usual size and at ten times that."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import best_seconds, command, figure, main, python
from spotmesh.files import Hints, read_readings

SPELLINGS = {
    "ISO 8601": ("%Y-%m-%dT%H:%M:%SZ", ",", ".", "UTC"),
    "German, local time": ("%d.%m.%Y %H:%M:%S", ";", ",", "Europe/Berlin"),
    "US, AM and PM": ("%m/%d/%Y %I:%M:%S %p", ",", ".", "UTC"),
}


def readings(rows: int, sites: int = 100) -> pd.DataFrame:
    """Each site keeps its own beat, so that few times repeat: the hard case."""
    random = np.random.default_rng(0)
    seconds = np.arange(rows) // sites * 300 + random.integers(0, 300, sites)[np.arange(rows) % sites]
    time = pd.Timestamp("2026-04-13") + pd.to_timedelta(seconds, unit="s")
    value = random.lognormal(2, 0.6, rows).round(2)
    return pd.DataFrame({"time": time, "site": np.arange(rows) % sites, "channel": "pm25", "value": value})


def reading(full: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "readings.csv"
        for rows in (200_000, 2_000_000) if full else (200_000,):
            for name, spelling in SPELLINGS.items():
                _compare(path, rows, name, *spelling)
            peak = python("-c", f"import spotmesh; spotmesh.read_readings({str(path)!r})").megabytes
            figure(f"{rows:,} rows, peak memory", peak, "MB")


def _compare(path: Path, rows: int, name: str, layout: str, separator: str, mark: str, zone: str) -> None:
    readings(rows).to_csv(path, index=False, sep=separator, decimal=mark, date_format=layout)

    def with_pandas() -> None:
        frame = pd.read_csv(path, sep=separator, decimal=mark, dtype={"site": str})
        pd.to_datetime(frame["time"], format=layout).dt.tz_localize(zone, ambiguous="NaT")

    figure(f"{rows:,} rows, {name}", best_seconds(lambda: read_readings(path, Hints(zone)), 2), "s")
    figure("  pandas, told the layout", best_seconds(with_pandas, 2), "s")


def start(full: bool) -> None:
    figure("spotmesh --help", min(command("--help").seconds for _ in range(5)), "s", "under 0.3")


if __name__ == "__main__":
    main(reading, start)
