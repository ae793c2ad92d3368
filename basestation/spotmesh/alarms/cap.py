"""Alarms in the OASIS Common Alerting Protocol, version 1.2."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, tostring

from spotmesh.alarms.wording import Sender, headline, sites_of
from spotmesh.network import Network
from spotmesh.records import Alarm

CAP = "urn:oasis:names:tc:emergency:cap:1.2"
ATOM = "http://www.w3.org/2005/Atom"
MOST_CIRCLES = 100
_SEVERITY = {"info": "Minor", "warning": "Moderate", "critical": "Severe"}
_CERTAINTY = {
    "rule": "Observed",
    "fault": "Observed",
    "hotspot": "Likely",
    "regional": "Likely",
    "spike": "Possible",
}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def cap_alert(alarm: Alarm, first: float, sender: Sender, network: Network) -> str:
    """One revision of an alarm. `first` is when its first was made, to which later ones refer."""
    author, over = f"spotmesh-{sender.key}", alarm.cleared is not None
    made = max(alarm.updated, alarm.cleared or 0)
    alert = Element("alert", xmlns=CAP)
    _add(alert, identifier=_identifier(alarm, made), sender=author, sent=_moment(made), status="Actual")
    _add(
        alert,
        msgType="Alert" if made == first else "Update",
        scope="Restricted",
        restriction="The network's operators",
    )
    if made != first:
        _add(alert, references=f"{author},{_identifier(alarm, first)},{_moment(first)}")
    _add(alert, incidents=alarm.id)
    info = SubElement(alert, "info")
    _add(
        info,
        category="Infra" if alarm.kind == "fault" else "Env",
        event=f"{alarm.channel or 'Sensor'} {alarm.kind}",
    )
    _add(info, responseType="AllClear" if over else "Assess", urgency="Past" if over else "Immediate")
    _add(
        info,
        severity=_SEVERITY[alarm.severity],
        certainty=_CERTAINTY[alarm.kind],
        onset=_moment(alarm.opened),
    )
    _add(
        info,
        senderName=sender.name,
        headline=headline(alarm)[:160],
        description=alarm.summary,
        web=sender.link(alarm),
    )
    if sites := sites_of(alarm):
        area = SubElement(info, "area")
        _add(area, areaDesc=", ".join(network.names.get(site, site) for site in sites))
        for lon, lat in network.points_of(sites[:MOST_CIRCLES]) if network.geographic else ():
            _add(area, circle=f"{lat:.6f},{lon:.6f} 0")
    return _document(alert)


def cap_feed(alarms: Iterable[Alarm], sender: Sender, now: float) -> str:
    """An Atom index of alerts, which is how CAP's readers find them."""
    feed = Element("feed", xmlns=ATOM)
    _add(feed, id=f"{sender.url}/cap", title=sender.name, updated=_moment(now))
    _add(SubElement(feed, "author"), name=sender.name)
    for alarm in alarms:
        entry, address = SubElement(feed, "entry"), f"{sender.url}/cap/{alarm.id}.xml"
        _add(entry, id=address, title=headline(alarm), updated=_moment(alarm.updated), summary=alarm.summary)
        SubElement(entry, "link", href=address, type="application/cap+xml")
    return _document(feed)


def _add(parent: Element, **texts: str) -> None:
    for name, text in texts.items():
        SubElement(parent, name).text = _NOT_XML.sub("\ufffd", text)


def _document(root: Element) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}'


def _identifier(alarm: Alarm, made: float) -> str:
    return f"{alarm.id}.{round(made * 1000)}"


def _moment(time: float) -> str:
    """CAP allows no fraction and no Z, and writes UTC with a minus."""
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S-00:00")
