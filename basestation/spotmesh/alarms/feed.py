"""Alarms on the broker: each change as JSON and CAP, a retained summary, and Home Assistant's discovery."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from spotmesh.alarms.book import AlarmBook
from spotmesh.alarms.cap import cap_alert
from spotmesh.alarms.outbox import Notice
from spotmesh.alarms.routes import RANK
from spotmesh.alarms.wording import Sender, headline
from spotmesh.network import Network
from spotmesh_protocol.topics import PREFIX

ALARMS, CAP, STATE, STATUS = (f"{PREFIX}/{name}" for name in ("alarms", "cap", "state", "status"))
AT_ONCE = 10
MOST_IN_STATE = 20
Publication = tuple[str, str, bool]
"""Topic, payload, and whether it is retained."""

_ENTITIES = (
    ("binary_sensor", "alarm", {"name": "Alarm", "device_class": "safety", "json_attributes_topic": STATE}),
    ("binary_sensor", "fault", {"name": "Fault", "device_class": "problem"}),
    ("sensor", "open", {"name": "Open alarms", "state_class": "measurement"}),
    ("sensor", "headline", {"name": "Gravest alarm"}),
)


class Feed:
    longest_retry = 1.0

    def __init__(
        self,
        book: AlarmBook,
        sender: Sender,
        network: Callable[[], Network],
        publish: Callable[[Sequence[Publication]], bool],
    ) -> None:
        self._book, self._sender, self._network, self._publish = book, sender, network, publish

    def send(self, notices: Sequence[Notice]) -> Sequence[Notice]:
        notices = notices[:AT_ONCE]
        changes = [(f"{ALARMS}/{notice.case.alarm.id}", self._change(notice), False) for notice in notices]
        alerts = [
            (CAP, cap_alert(notice.case.alarm, notice.case.first, self._sender, self._network()), False)
            for notice in notices
            if notice.event != "changed"
        ]
        return notices if self._publish([*changes, *alerts, self._state()]) else []

    def rest(self) -> float:
        return 0

    def greeting(self, *, home_assistant: bool) -> list[Publication]:
        """What a broker must be told again after every connection, since it may have been restarted."""
        return [*(self._discovery() if home_assistant else []), self._state(), (STATUS, "online", True)]

    def _change(self, notice: Notice) -> str:
        alarm = notice.case.alarm
        more = {
            "event": notice.event,
            "silenced": self._book.silenced(alarm),
            "url": self._sender.link(alarm),
        }
        return json.dumps(notice.case.as_json() | more)

    def _state(self) -> Publication:
        alarms = [case.alarm for case in self._book.open() if not self._book.silenced(case.alarm)]
        alarms.sort(key=lambda alarm: -RANK[alarm.severity])
        state: dict[str, Any] = {
            "alarm": "ON" if any(alarm.kind != "fault" for alarm in alarms) else "OFF",
            "fault": "ON" if any(alarm.kind == "fault" for alarm in alarms) else "OFF",
            "open": len(alarms),
            "severity": alarms[0].severity if alarms else None,
            "headline": headline(alarms[0])[:255] if alarms else "No alarm",
            "alarms": [{"id": alarm.id, "summary": alarm.summary} for alarm in alarms[:MOST_IN_STATE]],
        }
        return STATE, json.dumps(state), True

    def _discovery(self) -> list[Publication]:
        device = f"spotmesh_{self._sender.key}"
        shared = {
            "state_topic": STATE,
            "availability_topic": STATUS,
            "device": {
                "identifiers": [device],
                "name": self._sender.name,
                "configuration_url": self._sender.url,
            },
        }
        return [
            (
                f"homeassistant/{component}/{device}/{field}/config",
                json.dumps(
                    shared
                    | own
                    | {"unique_id": f"{device}_{field}", "value_template": f"{{{{ value_json.{field} }}}}"}
                ),
                True,
            )
            for component, field, own in _ENTITIES
        ]
