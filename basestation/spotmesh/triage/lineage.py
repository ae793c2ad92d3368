"""Keep each hotspot's identity from one sighting to the next, through merges and splits."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median

from spotmesh.network import Network

Sites = frozenset[int]

GRACE = 2
"""Sightings that a hotspot may miss and still be the same one."""
LASTING = 3
"""A piece that stands apart for fewer sightings than this is flicker at the hotspot's edge."""
SUBSTANTIAL = 0.2
"""So is one that stays under this share of the hotspot's size."""


@dataclass(eq=False)
class Life:
    """One hotspot's sites, by the number of the sighting."""

    slices: dict[int, Sites] = field(default_factory=dict)
    split_from: "Life | None" = None
    merged_into: "Life | None" = None

    @property
    def first(self) -> int:
        return next(iter(self.slices))

    @property
    def last(self) -> int:
        return next(reversed(self.slices))


def follow(sightings: Iterable[Sites], network: Network) -> list[Life]:
    """Cut each sighting into connected hotspots and link them over time. The oldest comes first."""
    around = _surroundings(network)
    lives: list[Life] = []
    active: list[Life] = []
    for number, sites in enumerate(sightings):
        active = [life for life in active if number - life.last <= GRACE + 1]
        born = _link(number, _pieces(sites, around), active, around)
        active += born
        lives += born
    return _without_flicker(lives)


@lru_cache(maxsize=4)
def _surroundings(network: Network) -> list[set[int]]:
    """Each site with its neighbours."""
    around = [{site} for site in range(len(network.sites))]
    for a, b in network.neighbours.tolist():
        around[a].add(b)
        around[b].add(a)
    return around


def _halo(sites: Iterable[int], around: list[set[int]]) -> set[int]:
    return set().union(*(around[site] for site in sites))


def _pieces(sites: Sites, around: list[set[int]]) -> list[Sites]:
    """Connected groups. One quiet site between two raised ones does not part them: it may only be silent."""
    left, pieces = set(sites), []
    for seed in sorted(sites):
        front, piece = left & {seed}, set[int]()
        while front:
            piece |= front
            left -= front
            front = _halo(_halo(front, around), around) & left if left else set()
        if piece:
            pieces.append(frozenset(piece))
    return pieces


def _link(number: int, pieces: list[Sites], active: list[Life], around: list[set[int]]) -> list[Life]:
    """Give each piece to the hotspot that shares most with it, and return those that begin here."""
    links = _links(pieces, active, around)
    closest: dict[Life | Sites, int] = {}
    parents: dict[Sites, Life] = {}
    heirs: dict[Sites, Life] = {}
    for shared, life, piece in links:
        parents.setdefault(piece, life)
        # A crumb must neither carry on a hotspot whose bulk went elsewhere, nor take over a large piece.
        fitting = 3 * shared >= max(closest.setdefault(life, shared), closest.setdefault(piece, shared))
        if fitting and life.last < number and piece not in heirs:
            life.slices[number], life.merged_into, heirs[piece] = piece, None, life
    born = {piece: Life({number: piece}, parents.get(piece)) for piece in pieces if piece not in heirs}
    for _, life, piece in links:
        if life.last == number - 1 and life.merged_into is None:
            life.merged_into = heirs.get(piece) or born[piece]
    return list(born.values())


def _links(pieces: list[Sites], active: list[Life], around: list[set[int]]) -> list[tuple[int, Life, Sites]]:
    """How much each hotspot shares with each piece near it, the most first. Merged ones come last."""
    owner = {site: index for index, piece in enumerate(pieces) for site in _halo(piece, around)}
    links = []
    for life in active:
        before = life.slices[life.last]
        near = _halo(before, around)
        for index in sorted({owner[site] for site in near if site in owner}):
            links.append((1 + len(before & pieces[index]) + len(near & pieces[index]), life, pieces[index]))
    return sorted(links, key=lambda link: (link[1].merged_into is not None, -link[0]))


def _without_flicker(lives: list[Life]) -> list[Life]:
    """Hand brief or tiny splinters back to the hotspot that they left or joined."""
    hosts: dict[Life | None, Life] = {}

    def resolved(life: Life | None) -> Life | None:
        while life in hosts:
            life = hosts[life]
        return life

    for life in reversed(lives):
        host = resolved(life.split_from or life.merged_into)
        if host is not None and host is not life and _is_flicker(life, host):
            hosts[life] = host
            joined = {number: sites | host.slices.get(number, sites) for number, sites in life.slices.items()}
            if life.last > host.last:
                host.merged_into = life.merged_into
            host.slices = dict(sorted((host.slices | joined).items()))
    kept = [life for life in lives if life not in hosts]
    for life in kept:
        parent, heir = resolved(life.split_from), resolved(life.merged_into)
        life.split_from, life.merged_into = (None if kin is life else kin for kin in (parent, heir))
    return kept


def _is_flicker(life: Life, host: Life) -> bool:
    own, usual = (median(map(len, hotspot.slices.values())) for hotspot in (life, host))
    return len(life.slices) < LASTING or own < SUBSTANTIAL * usual
