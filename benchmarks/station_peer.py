"""The plain way to store MQTT readings, for comparison: a paho subscriber that commits each message."""

import sqlite3
import sys

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from spotmesh.ingest.keys import KeyRing
from spotmesh_protocol import frames, samples, topics
from spotmesh_protocol.signing import Signer


def serve(folder, port):
    with KeyRing(folder) as ring:
        signers = {member.node: Signer(member.key) for member in ring.nodes()}
    database = sqlite3.connect(f"{folder}/peer.db")
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE readings (site, channel, time, value, PRIMARY KEY (site, channel, time)) WITHOUT ROWID"
    )

    def store(client, _, message):
        (frame,) = frames.unbundle(message.payload)
        node = frames.node_of(frame)
        if frames.is_signed(signers[node], frame):
            run = samples.unpack(frames.body_of(frame))
            rows = [
                (node, channel, sample[1], value) for sample in run for channel, value in enumerate(sample[5])
            ]
            with database:
                database.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", rows)
            answer = frames.seal(signers[node], frames.ACK, node, frames.tag_of(frame))
            client.publish(topics.reply_to(message.topic), frames.bundle([answer]))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe(topics.all_up())
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = store
    client.connect("127.0.0.1", port)
    client.loop_forever()


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
