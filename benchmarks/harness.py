"""What the benchmarks share: their options, timers, and one way to print a figure."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
"""The public data sets and scorers, kept beside the checkout."""

# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the job.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print("\\0", time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """Peak resident memory."""
    output: str


def main(*parts: Callable[[bool], None]) -> None:
    """Run the parts named on the command line, or all. Each is told whether `--full` sizes were asked for."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    parser.add_argument("--full", action="store_true", help="run the sizes that take minutes")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(named):
        parser.error(f"no part {', '.join(unknown)}: choose from {', '.join(named)}")
    for name in options.parts or named:
        print(f"\n{name}", flush=True)
        named[name](options.full)


def figure(name: str, value: float | str, unit: str = "", goal: str = "") -> None:
    shown = value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    print(f"  {name:<68} {shown:>10} {unit:<12} {goal and f'goal: {goal}'}".rstrip(), flush=True)


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of a few runs, which leaves out compiling and passing noise."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def command(*arguments: object) -> Run:
    """Time `spotmesh` as a whole process."""
    return python("-m", "spotmesh", *arguments)


def python(*arguments: object) -> Run:
    launch = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    output, _, usage = subprocess.check_output(launch, text=True).rpartition("\0")
    seconds, peak = map(float, usage.split())
    return Run(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), output)
