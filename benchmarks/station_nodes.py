"""Nodes reduced to their signed frames, for putting a station under load. The tests use them too."""

from spotmesh.ingest.keys import KeyRing
from spotmesh_protocol import frames, samples
from spotmesh_protocol.signing import Signer

CHANNELS = [("pm25", 1), ("temperature", 2), ("humidity", 1)]


class Sender:
    def __init__(self, config):
        self.site, self.node, self.setup = config["site"], config["node"], config["setup"]
        self.signer, self.sequence = Signer(bytes.fromhex(config["key"])), 0

    def frame(self, *readings, kind=frames.ROUTINE):
        """One frame of the next samples, each (Unix seconds, scaled values)."""
        run = [
            (self.sequence + number, round(time * 1000), samples.DATED, self.setup, None, list(values))
            for number, (time, values) in enumerate(readings)
        ]
        body, count = samples.pack(run, frames.UP_BODY)
        if count < len(run):
            raise ValueError(f"only {count} of these samples fit a frame")
        self.sequence += count
        return frames.seal(self.signer, kind, self.node, body)

    def bundle(self, *readings, kind=frames.ROUTINE):
        return frames.bundle([self.frame(*readings, kind=kind)])


def enroll(folder, sites, channels=CHANNELS):
    """A sender for each site, on a grid 100 m apart."""
    settings = folder.settings()
    with KeyRing(folder.path) as ring:
        places = ((10 + number % 32 * 0.0014, 50 + number // 32 * 0.0009) for number in range(len(sites)))
        return [
            Sender(ring.enroll(site, channels, settings.sampling(site), place))
            for site, place in zip(sites, places, strict=True)
        ]


def acknowledged(bundle):
    """The tags of the frames that an answer says are on disk."""
    return [frames.body_of(frame) for frame in frames.unbundle(bundle) if frames.kind_of(frame) == frames.ACK]
