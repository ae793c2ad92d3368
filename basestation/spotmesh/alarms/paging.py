"""Telling people, through Apprise."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence

import apprise

from spotmesh.alarms.outbox import Notice
from spotmesh.alarms.wording import Sender, gravest
from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.settings.station import Notify

BURST, BURST_SECONDS = 5, 60.0
"""A route gets so many messages in so long. What comes beyond that is gathered into one."""
_TYPES = {
    "info": apprise.NotifyType.INFO,
    "warning": apprise.NotifyType.WARNING,
    "critical": apprise.NotifyType.FAILURE,
}


class Pager:
    longest_retry = 120.0

    def __init__(
        self, name: str, route: Notify, sender: Sender, network: Callable[[], Network] = Network
    ) -> None:
        # Some of Apprise's services log their URL, key and all.
        logging.getLogger("apprise").disabled = True
        logging.getLogger("urllib3").setLevel(logging.CRITICAL)
        self._sender, self._network = sender, network
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="spotmesh", async_mode=False))
        self._sent: deque[float] = deque([-BURST_SECONDS] * BURST, BURST)
        if not self._apprise.add(route.url.get_secret_value()):
            raise InputError(
                f"Apprise cannot use the url of the [[notify]] route {name!r}: see docs/notifications.md"
            )

    def send(self, notices: Sequence[Notice]) -> Sequence[Notice]:
        spare = sum(time.monotonic() - sent > BURST_SECONDS for sent in self._sent)
        together = notices if len(notices) > max(spare, 1) else notices[:1]
        title, body = (
            self._sender.digest(together)
            if len(together) > 1
            else self._sender.message(together[0], self._network())
        )
        worst = gravest(together)
        kind = apprise.NotifyType.SUCCESS if worst.event == "cleared" else _TYPES[worst.case.alarm.severity]
        if not self.say(title, body, kind):
            return []
        self._sent.append(time.monotonic())
        return together

    def rest(self) -> float:
        """Seconds to let notices gather before the next message."""
        return BURST_SECONDS / BURST if time.monotonic() - self._sent[0] <= BURST_SECONDS else 0

    def say(self, title: str, body: str, kind: apprise.NotifyType = apprise.NotifyType.INFO) -> bool:
        # Told that it is text, Apprise escapes it for the services that take HTML or Markdown.
        return bool(self._apprise.notify(body, title, kind, body_format=apprise.NotifyFormat.TEXT))
