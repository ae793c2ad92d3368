"""Where a mobile node, or a person with a handheld, should sample next."""

from spotmesh.planning.tasking.places import Place, Survey
from spotmesh.planning.tasking.survey import places_for_alarm, task

__all__ = ["Place", "Survey", "places_for_alarm", "task"]
