"""Where to put sensors: scenarios in, a plan with its distance from the best possible out."""

from spotmesh.planning.placement.epanet import from_epanet
from spotmesh.planning.placement.placing import place
from spotmesh.planning.placement.plan import Plan
from spotmesh.planning.placement.plume import from_plume
from spotmesh.planning.placement.problem import Problem
from spotmesh.planning.placement.tables import from_distances, from_impacts

__all__ = ["Plan", "Problem", "from_distances", "from_epanet", "from_impacts", "from_plume", "place"]
