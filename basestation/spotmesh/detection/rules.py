"""Fixed limits. They work from the first reading, and no budget, baseline or fault silences them."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from itertools import chain
from math import floor, inf
from typing import Any

import numpy as np

from spotmesh.detection.arrays import Records
from spotmesh.detection.ledger import Context
from spotmesh.detection.words import amount, number, sites_phrase
from spotmesh.records import Evidence
from spotmesh.settings.detection import Rule, Watch
from spotmesh.units import count_of, describe_duration

RELEASE = 0.05
"""An alarm holds until its readings are this share of the limit clear of their tier."""
HITS_KEPT = 10_000
"""Sites' windows with a high reading that are remembered, so that backlogs can still confirm one another."""
CLOSEST = 16
"""How many of the nearest high sites are tried as a group under `within`."""

Hit = tuple[float, float]
"""A reading's time, and its value turned so that higher is worse."""


@dataclass(eq=False)
class Breach:
    """An open alarm of a rule. Its values are turned so that higher is worse."""

    alarm: str
    opened: float
    tier: int
    peak: dict[int, float] = field(default_factory=dict)
    latest: dict[int, Hit] = field(default_factory=dict)
    """The time and value of each site's newest reading."""
    holding: list[int] = field(default_factory=list)
    """For each tier, the sites whose newest reading is still near or past it."""
    calm: float = inf
    """The time since which no tier has held, and with `due`, when that has lasted a window by the clock."""
    due: float = inf
    changed: float | None = None


@dataclass
class Limit:
    """One rule against one limit: the upper one with `sign` 1, the lower with -1."""

    name: str
    channel: str
    sign: int
    limit: float
    tiers: list[tuple[int, float]]
    """How many sensors, and past which turned value."""
    window: float
    repeats: int
    within: float | None
    hits: dict[int, dict[int, list[Hit]]] = field(default_factory=dict)
    """By window and site: the (time, turned value) of readings past the lowest tier."""
    breaches: list[Breach] = field(default_factory=list)
    breach_of: dict[int, int] = field(default_factory=dict)

    def take(self, context: Context, rows: Records, allowance: float) -> None:
        lowest = min(level for _, level in self.tiers)
        turned = self.sign * rows["value"]
        high = (rows["channel"] == context.channels.numbers.get(self.channel, -1)) & (turned > lowest)
        if not (self.breaches or high.any()):
            return
        concerned = np.isin(rows["site"], np.r_[rows["site"][high], list(self.breach_of)])
        concerned &= (rows["channel"] == context.channels.numbers.get(self.channel, -1)) & ~np.isnan(
            rows["time"]
        )
        columns = rows["site"], rows["time"], rows["received"], turned
        for site, time, now, value in zip(*(column[concerned].tolist() for column in columns), strict=True):
            self.advance(context, now)
            if site in self.breach_of:
                self._follow(context, self.breaches[self.breach_of[site]], site, time, now, value)
            if value > lowest and self._remember(site, time, value):
                self._judge(context, site, time, now, value, late=now - time > max(self.window, allowance))

    def advance(self, context: Context, now: float) -> None:
        for breach in [breach for breach in self.breaches if breach.due <= now]:
            self.close(context, breach)

    def publish(self, context: Context) -> None:
        """Report the alarms that have changed, once for all the readings just taken."""
        for breach in self.breaches:
            if breach.changed is not None:
                context.revise(breach.alarm, breach.changed, **self._facts(context, breach))
                breach.changed = None

    def close(self, context: Context, breach: Breach, time: float | None = None, why: str = "") -> None:
        self.publish(context)
        context.clear(breach.alarm, breach.calm + self.window if time is None else time, why)
        self.breaches.remove(breach)
        self.breach_of = {site: at for at, other in enumerate(self.breaches) for site in other.latest}

    def _remember(self, site: int, time: float, value: float) -> bool:
        """Returns whether the reading is a new one."""
        if floor(time / self.window) not in self.hits:
            while len(self.hits) > 3 and sum(map(len, self.hits.values())) > HITS_KEPT:
                del self.hits[next(iter(self.hits))]
        hits = self.hits.setdefault(floor(time / self.window), {}).setdefault(site, [])
        if any(known == time for known, _ in hits):
            return False
        insort(hits, (time, value))
        if len(hits) > 4 * self.repeats * len(self.tiers):
            # Any other window overlaps this one's start or its end, so only those readings can matter.
            past = ([hit for hit in hits if hit[1] > level] for _, level in self.tiers)
            hits[:] = sorted({hit for some in past for hit in some[: self.repeats] + some[-self.repeats :]})
        return True

    def _judge(self, context: Context, site: int, time: float, now: float, value: float, late: bool) -> None:
        own = self.breaches[self.breach_of[site]] if site in self.breach_of else None
        for tier, (needed, level) in enumerate(self.tiers[: own.tier] if own else self.tiers):
            if value > level and (group := self._group(context, site, time, needed, level)):
                breach = own or self._breach_near(context, site, time)
                if breach is None:
                    breach = Breach("", time, tier, holding=[0] * len(self.tiers))
                    self.breaches.append(breach)
                breach.tier, breach.changed = min(breach.tier, tier), now
                for member, hit in group.items():
                    breach.peak[member] = max(breach.peak.get(member, -inf), hit[1])
                    if member not in self.breach_of:
                        self.breach_of[member] = self.breaches.index(breach)
                        self._follow(context, breach, member, hit[0], now, hit[1])
                if not breach.alarm:
                    self._open(context, breach, max(hit[0] for hit in group.values()), now, late)
                return

    def _group(self, context: Context, site: int, time: float, needed: int, level: float) -> dict[int, Hit]:
        """Enough sensors, this one among them, that were past the level within one window around `time`."""
        past = self._past(site, time, level, needed)
        for end in sorted({hit[0] for hits in past.values() for hit in hits if hit[0] >= time}):
            inside = {
                other: hits[bisect_left(hits, (end - self.window, -inf)) : bisect_right(hits, (end, inf))]
                for other, hits in past.items()
            }
            voters = {other: hits[-1] for other, hits in inside.items() if len(hits) >= self.repeats}
            if (
                site in voters
                and len(voters) >= needed
                and (group := self._together(context, site, list(voters), needed))
            ):
                return {member: voters[member] for member in group}
        return {}

    def _past(self, site: int, time: float, level: float, needed: int) -> dict[int, list[Hit]]:
        """The readings past a level within a window either side of `time`, of as many sites as can matter."""
        middle, past = floor(time / self.window), dict[int, list[Hit]]()
        windows = [self.hits.get(at, {}) for at in (middle - 1, middle, middle + 1)]
        for other in chain([site], *windows):
            hits = [hit for window in windows for hit in window.get(other, ())]
            hits = [hit for hit in hits if hit[1] > level and abs(hit[0] - time) <= self.window]
            if len(hits) >= self.repeats:
                past[other] = hits
            # Of twice as many as are needed, enough lie on one side.
            plenty = self.within is None and self.repeats == 1 and len(past) > 2 * needed
            if site not in past or needed == 1 or plenty:
                break
        return past

    def _together(self, context: Context, site: int, voters: list[int], needed: int) -> list[int]:
        if self.within is None:
            return voters
        apart = context.atlas.distances(site, voters)
        near = [voters[at] for at in np.argsort(apart) if apart[at] <= self.within and voters[at] != site]
        return _close_group(context, [site], near[: max(CLOSEST, needed)], needed, self.within)

    def _breach_near(self, context: Context, site: int, time: float) -> Breach | None:
        """The open alarm that this is part of: one next to it, or one that has only just opened."""
        for other in context.atlas.layout.around(site):
            if other in self.breach_of:
                return self.breaches[self.breach_of[other]]
        return next((breach for breach in self.breaches if abs(time - breach.opened) <= self.window), None)

    def _follow(
        self, context: Context, breach: Breach, site: int, time: float, now: float, value: float
    ) -> None:
        """Silence is no all-clear: a site holds the alarm until it reports a lower value."""
        before = breach.latest.get(site, (-inf, -inf))
        if time < before[0]:
            return
        if time >= breach.calm + self.window:
            self.close(context, breach)
            return
        breach.latest[site], margin = (time, value), RELEASE * abs(self.limit)
        if value > breach.peak[site] + 2 * margin:
            breach.peak[site], breach.changed = value, now
        for tier, (_, level) in enumerate(self.tiers):
            breach.holding[tier] += (value > level - margin) - (before[1] > level - margin)
        borrowed = len(breach.peak) - len(breach.latest)
        if any(
            count and count + borrowed >= tier[0]
            for count, tier in zip(breach.holding, self.tiers, strict=True)
        ):
            breach.calm = breach.due = inf
        elif breach.calm == inf:
            breach.calm, breach.due = time, now + self.window

    def _open(self, context: Context, breach: Breach, time: float, now: float, late: bool) -> None:
        facts = self._facts(context, breach)
        sites = tuple(part.site for part in facts["evidence"])
        breach.changed = None
        breach.alarm = context.open(
            time, kind="rule", channel=self.channel, severity="critical", sites=sites, cause=self.name,
            late=late, updated=max(time, now), **facts,
        )  # fmt: skip

    def _facts(self, context: Context, breach: Breach) -> dict[str, Any]:
        worst = sorted(breach.peak.items(), key=lambda item: -item[1])
        sites = context.site_names(site for site, _ in worst)
        needed, level = self.tiers[breach.tier]
        side, furthest = ("above", "highest") if self.sign > 0 else ("below", "lowest")
        passed = f"the limit of {amount(context, self.channel, self.limit)}"
        if self.sign * level != self.limit:
            passed = f"{number(self.sign * level)}, against {passed},"
        summary = f"{self.channel} is {side} {passed} at {sites_phrase(context, sites)}"
        summary += f"; the {furthest} reading is {amount(context, self.channel, self.sign * worst[0][1])}."
        if needed > 1 or self.repeats > 1:
            each = f" with {self.repeats} readings each" if self.repeats > 1 else ""
            window = describe_duration(self.window)
            summary += f" The rule asks for {count_of(needed, 'sensor')}{each} within {window}."
        evidence = tuple(
            Evidence(site, self.sign * value) for site, (_, value) in zip(sites, worst, strict=True)
        )
        return {
            "summary": summary,
            "evidence": evidence,
            "strength": 1 + (worst[0][1] - level) / (abs(level) or 1),
        }


def _close_group(
    context: Context, group: list[int], others: list[int], needed: int, within: float
) -> list[int]:
    """`group` extended to enough sites that are all within reach of one another."""
    if len(group) >= needed:
        return group
    for at, site in enumerate(others[: len(others) + len(group) + 1 - needed]):
        rest = others[at + 1 :]
        near = [
            other
            for other, apart in zip(rest, context.atlas.distances(site, rest), strict=True)
            if apart <= within
        ]
        if found := _close_group(context, [*group, site], near, needed, within):
            return found
    return []


def limits_of(settings: Watch) -> dict[str, Limit]:
    """Every rule's limits, under keys that change whenever the rule does."""
    limits = [limit for rule in settings.all_rules for limit in _sides(settings, rule)]
    return {repr(limit): limit for limit in limits}


def _sides(settings: Watch, rule: Rule) -> list[Limit]:
    channel, limits = settings.channel(rule.channel), []
    for sign, limit in ((1, channel.limit), (-1, channel.minimum)):
        if limit is not None:
            levels = [(needed, sign * level) for needed, level in settings.tiers(rule, sign)]
            levels.sort(key=lambda tier: -tier[1])
            limits.append(
                Limit(rule.name, rule.channel, sign, limit, levels, rule.window, rule.repeats, rule.within)
            )
    return limits
