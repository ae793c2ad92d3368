"""Scan statistics: arrays in, clusters out."""

from spotmesh.scanning.engine import scan
from spotmesh.scanning.result import Cluster, ConfidenceSet, Result

__all__ = ["Cluster", "ConfidenceSet", "Result", "scan"]
