"""What each budget and each rule would catch on the user's own recording, and at what cost in false alarms."""

from spotmesh.planning.backtest.results import Backtest, Outcome, Score
from spotmesh.planning.backtest.running import backtest

__all__ = ["Backtest", "Outcome", "Score", "backtest"]
