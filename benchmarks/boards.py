"""The firmware under real MicroPython: a long run, fuzzing, flashing and a replay. All simulated."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, command, figure, main
from spotmesh.flashing import image
from spotmesh.station.folder import create_station
from spotmesh_hil.boards import VirtualBoard, bare
from spotmesh_hil.boards import soak as long_run
from spotmesh_hil.boards.onboard import fuzz as damage

TICKS_WRAP_DAYS = 2**30 / 86_400_000


def soak(full: bool) -> None:
    samples = 1_000_000 if full else 120_000
    with TemporaryDirectory() as folder:
        run = long_run.soak(Path(folder), samples, heap_kb=128)
    taken, distinct = max(samples, *run.counts), len(set(run.counts))
    figure("samples on a 128 kB heap (simulated)", taken, goal="1,000,000")
    figure("days, each with a one-hour outage", run.days)
    figure("wraps of the tick counter", 1 + int(run.days / TICKS_WRAP_DAYS))
    figure("lost", taken - distinct, goal="0")
    figure("stored twice", len(run.counts) - distinct, goal="0")
    figure("longest time between two samples", run.longest_gap, "s", "10")
    figure("heap in use after a collection, at most", max(size for _, size in run.heap), "bytes")
    figure("growth from the first half to the second", run.growth, "bytes", "0")


def fuzz(full: bool) -> None:
    cases = 1_000_000 if full else 100_000
    with (
        TemporaryDirectory() as folder,
        bare.start(Path(folder), "fuzz", f"print(fuzz.run({cases}))") as board,
    ):
        expected = damage.run(cases)
        output = board.communicate()[0].decode().strip()
    figure("damaged NMEA sentences, and as many MQTT streams", cases)
    figure("sentences refused", expected[1])
    figure("streams refused", expected[3])
    figure(
        "MicroPython agrees with CPython, and neither crashes", "yes" if output == str(expected) else output
    )


def flash(full: bool) -> None:
    figure("compiled firmware", sum(map(len, image.firmware().values())) / 1024, "kB")
    with TemporaryDirectory() as folder, VirtualBoard(Path(folder, "board")) as board:
        station = create_station(
            Path(folder, "station"), config='[sensors.probe]\ndriver = "analog"\npin = 34'
        )
        station.sites_file.write_text("site,lat,lon\na,57.15,-2.1\n")
        for name in ("a new virtual board", "the same board, running"):
            figure(
                f"spotmesh flash, {name}",
                command("flash", station.path, "a", "--device", board.device).seconds,
                "s",
            )


def replay(full: bool) -> None:
    folder, end = SHARED / "data/recordings/aberdeen_sds011", "2019-04-23" if full else "2019-04-17"
    with TemporaryDirectory() as scratch:
        config = Path(scratch, "spotmesh.toml")
        config.write_text('[detection]\nstep = "10min"\n[channels.pm25]\nlimit = 50\n')
        given = (folder / "readings.csv.gz", "--sites", folder / "sites.csv", "--config", config)
        run = command("hil", "replay", *given, "--start", "2019-04-16", "--end", end, "--json")
    outcome = json.loads(run.output)
    figure(f"aberdeen_sds011 from 2019-04-16 to {end}", outcome["readings"], "readings")
    figure("virtual boards", outcome["boards"])
    figure("alarms", len(outcome["alarms"]))
    figure("differing from spotmesh replay", len(outcome["missing"] + outcome["extra"]), goal="0")
    figure("spotmesh hil replay", run.seconds, "s")


if __name__ == "__main__":
    main(soak, fuzz, flash, replay)
