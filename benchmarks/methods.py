"""Each further method beside the default, where it helps and where it does not."""

from benchmarks.harness import main
from benchmarks.methods_maps import calibration, faint_points, map_speed, points
from benchmarks.methods_recordings import backtest_speed, fever, humidity
from benchmarks.methods_streams import charts, context, counts, parting, pattern

if __name__ == "__main__":
    main(
        *(counts, charts, fever, context, humidity, parting, pattern),
        *(points, faint_points, calibration, map_speed, backtest_speed),
    )
