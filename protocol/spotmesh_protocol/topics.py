"""MQTT topics. Each gateway has one to the station and one back, named by its node number."""

PREFIX = "spotmesh"


def up(gateway: int, prefix: str = PREFIX) -> str:
    return f"{prefix}/up/{gateway}"


def down(gateway: int, prefix: str = PREFIX) -> str:
    return f"{prefix}/down/{gateway}"


def all_up(prefix: str = PREFIX) -> str:
    return f"{prefix}/up/+"


def reply_to(up_topic: str) -> str:
    prefix, _, gateway = up_topic.rpartition("/up/")
    return f"{prefix}/down/{gateway}"
