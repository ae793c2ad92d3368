"""HMAC-SHA256 (RFC 2104), which MicroPython does not ship."""

from hashlib import sha256

KEY_SIZE = 16
_BLOCK = 64


class Signer:
    def __init__(self, key: bytes) -> None:
        if len(key) > _BLOCK:
            key = sha256(key).digest()
        key += bytes(_BLOCK - len(key))
        self._inner = bytes(byte ^ 0x36 for byte in key)
        self._outer = bytes(byte ^ 0x5C for byte in key)

    def digest(self, message: bytes) -> bytes:
        digest: bytes = sha256(self._outer + sha256(self._inner + message).digest()).digest()
        return digest

    def signed(self, message: bytes, tag: bytes) -> bool:
        """Whether `tag` begins the message's digest. The time taken does not tell how much was right."""
        return bool(tag) and sha256(self.digest(message)[: len(tag)]).digest() == sha256(tag).digest()

    def veil(self, salt: bytes, secret: bytes) -> bytes:
        """Encrypt or decrypt up to 32 bytes. No salt may be used twice."""
        # No frame starts with a zero byte, so no frame's tag gives this stream away.
        return bytes(a ^ b for a, b in zip(secret, self.digest(b"\0" + salt)))
