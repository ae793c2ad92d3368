"""Everything about a scan but its data."""

from dataclasses import dataclass

from spotmesh.errors import InputError
from spotmesh.parallel import Progress
from spotmesh.scanning.checks import between, one_of

METHODS = ("multiscale", "uls", "circular", "network", "rnnh", "rsvc", "bayes")
COUNT_MODELS = ("poisson", "bernoulli", "permutation", "expectation")
VALUE_MODELS = ("normal", "lognormal", "gamma")
SIDES = {"high": (1.0,), "low": (-1.0,), "both": (1.0, -1.0)}
NULLS = ("plain", "sar", "car")
MOST_REPLICATES = 1_000_000
MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Options:
    method: str = "multiscale"
    model: str | None = None
    """None: the one that the data imply."""
    direction: str = "high"
    null: str = "plain"
    max_share: float = 0.5
    """Of the population, the expected cases or the values, in one zone."""
    max_sites: int | None = None
    max_radius: float | None = None
    """In the coordinates' unit, or metres for longitude and latitude."""
    min_cases: int | None = None
    """Cases in a high cluster, or values in any. None: 2 cases as in SaTScan, except for `uls`."""
    prospective: bool = False
    """Keep only the zones that reach the last step."""
    min_duration: int = 1
    max_duration: int | None = None
    """In steps. None: half of them."""
    replicates: int = 999
    early_stop: bool = False
    gumbel: bool = False
    confidence: float | None = None
    max_clusters: int = 10
    seed: int = 0
    threads: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        one_of("method", self.method, METHODS)
        if self.model is not None:
            one_of("model", self.model, COUNT_MODELS + VALUE_MODELS)
        one_of("direction", self.direction, SIDES)
        one_of("null", self.null, NULLS)
        between("max_share", self.max_share, 0, 1)
        between("max_radius", self.max_radius, 0, 1e100)
        between("confidence", self.confidence, 0, 0.999)
        for name in ("max_sites", "min_duration", "max_duration", "max_clusters"):
            between(name, getattr(self, name), 1, MOST_CELLS, whole=True)
        between("min_cases", self.min_cases, 0, 2**53, whole=True)
        between("replicates", self.replicates, 0, MOST_REPLICATES, whole=True)
        between("seed", self.seed, 0, 2**63 - 1, whole=True)
        between("threads", self.threads, 1, 1024, whole=True)
        if self.gumbel and self.method not in ("multiscale", "circular", "network"):
            raise InputError(
                f"Gumbel p-values hold for multiscale, circular and network, not for {self.method}"
            )
        if self.max_radius is not None and self.method not in ("circular", "network"):
            raise InputError(f"max_radius is for the circular and network methods, not for {self.method}")

    @property
    def has_trees(self) -> bool:
        return self.method in ("multiscale", "uls")

    @property
    def sides(self) -> tuple[float, ...]:
        return SIDES[self.direction]
