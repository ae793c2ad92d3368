"""A recording, fed into the sensor inputs of boards and out through a real station."""

from spotmesh_hil.replay.rig import Outcome, replay_on_boards

__all__ = ["Outcome", "replay_on_boards"]
