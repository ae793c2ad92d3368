"""A real Mosquitto on loopback, for as long as a rig needs it."""

import getpass
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spotmesh_hil.programs import mosquitto


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.02)


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_mosquitto(
    folder: Path,
    port: int | None = None,
    login: tuple[str, str] | None = None,
    tls: tuple[Path, Path] | None = None,
) -> Iterator[int]:
    """Yield the broker's port. `login` is the one (user, password) let in; `tls` is (certificate, key)."""
    port = port or free_port()
    lines = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", "set_tcp_nodelay true"]
    if login:
        passwords = folder / "mosquitto.passwords"
        subprocess.run(
            [mosquitto().parents[1] / "bin/mosquitto_passwd", "-c", "-b", passwords, *login], check=True
        )
        lines.append(f"password_file {passwords}")
    else:
        lines.append("allow_anonymous true")
    if tls:
        lines += [f"certfile {tls[0]}", f"keyfile {tls[1]}"]
    config = folder / "mosquitto.conf"
    config.write_text("\n".join(lines) + "\n")
    with subprocess.Popen([mosquitto(), "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listening(port), "Mosquitto to start")
            yield port
        finally:
            process.terminate()
