"""What each budget and each rule would catch on the user's recording, and at what cost."""

from spotmesh.planning.backtest.results import Backtest, Outcome, Score
from spotmesh.planning.backtest.running import backtest

__all__ = ["Backtest", "Outcome", "Score", "backtest"]
