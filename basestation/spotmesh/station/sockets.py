"""Listening sockets and TLS, with failures in words that say what to do."""

import errno
import socket
import ssl
from ipaddress import ip_address
from pathlib import Path

from spotmesh.errors import InputError


def listen(address: str, port: int, option: str) -> socket.socket:
    try:
        listener = socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET, backlog=256
        )
    except OverflowError:
        raise InputError(f"{option} takes a number from 0 to 65535") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"another program uses port {port}: stop it, or choose another with {option}"
            ) from None
        raise InputError(f"cannot listen on {address} port {port}: {error.strerror}") from None
    # Connections inherit it. Without it each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def server_tls(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise InputError(
            f"cannot use this certificate with the key {key}: {error.strerror}", certificate
        ) from None
    return context


def client_tls(authority: Path | None, *, own: bool) -> ssl.SSLContext:
    """It always verifies the certificate. Our `own` broker is reached by an address, not its name."""
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise InputError(f"cannot use these certificates: {error.strerror}", authority) from None
    if own:
        context.check_hostname = False
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
