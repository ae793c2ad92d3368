"""Chama's answer to an impact table: `python -m benchmarks.chama_peer FILE SENSORS MISS_COST`."""

import sys

import pandas as pd
from chama.optimize import ImpactFormulation


def solve(impacts: pd.DataFrame, sensors: int, miss_cost: float) -> float:
    # Chama 0.3.0 refuses pandas' own string type.
    impacts = impacts.astype({"Scenario": object, "Sensor": object})
    scenarios = pd.DataFrame({"Scenario": impacts["Scenario"].unique(), "Undetected Impact": miss_cost})
    scenarios = scenarios.astype({"Scenario": object})
    answer = ImpactFormulation().solve(
        impacts, scenario=scenarios, sensor_budget=sensors, mip_solver_name="highs"
    )
    return float(answer["Objective"])


if __name__ == "__main__":
    print(solve(pd.read_csv(sys.argv[1], dtype={"Sensor": str}), int(sys.argv[2]), float(sys.argv[3])))
