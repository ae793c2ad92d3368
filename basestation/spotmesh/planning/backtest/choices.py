"""The rules that are compared: the user's own, and the usual ways of asking for more or less confirmation."""

import numpy as np

from spotmesh.network import Network
from spotmesh.settings.detection import Rule, Watch


def rules_to_compare(settings: Watch, channel: str, network: Network, step: float) -> tuple[Rule, ...]:
    """Nothing where the channel has no limit. Each has its own name, which tells its alarms apart."""
    own = [rule for rule in settings.all_rules if rule.channel == channel]
    if not own:
        return ()
    # Two readings of one sensor must fit into the window.
    window = max(own[0].window, 1.5 * step)
    one, two = ((1, 1.0),), ((2, 1.0),)
    usual = [
        Rule(name="one sensor", channel=channel, tiers=one, window=window),
        Rule(name="one sensor twice", channel=channel, tiers=one, window=window, repeats=2),
        Rule(name="two sensors", channel=channel, tiers=two, window=window),
    ]
    if near := _neighbourly(network):
        usual.append(
            Rule(name=f"two within {near:,.0f} m", channel=channel, tiers=two, window=window, within=near)
        )
    names = [rule.name for rule in own]
    labels = (f"{name} {at + 1}" if names.count(name) > 1 else name for at, name in enumerate(names))
    yours = (
        rule.model_copy(update={"name": f"{label} (yours)"}) for rule, label in zip(own, labels, strict=True)
    )
    return (*yours, *usual)


def _neighbourly(network: Network) -> float:
    """A round distance within which most neighbours lie. 0 where there are no positions."""
    a, b = network.neighbours.T
    apart = np.hypot(*(network.xy[a] - network.xy[b]).T)
    apart = apart[np.isfinite(apart)]
    if not apart.any():
        return 0.0
    most = np.quantile(apart[apart > 0], 0.75)
    digit = 10 ** max(np.floor(np.log10(most)) - 1, 0)
    return float(np.ceil(most / digit) * digit)
