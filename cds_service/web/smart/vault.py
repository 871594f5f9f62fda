"""Short-lived state of SMART launches, encrypted with a key that only the user's browser can supply."""

import secrets
from hashlib import blake2b
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cds_service.store import Store, launches

Content = TypeVar("Content")

_NONCE_BYTES = 12


def derive(*parts: str) -> bytes:
    """A hash will do for a key, since one of the parts is always a long random secret."""
    return blake2b(msgspec.json.encode(parts), digest_size=32).digest()


class Vault:
    """Named values. Without the secrets, a row can be neither found nor read.

    With the `marker` of a launch, a write raises LaunchEndedError once that launch has ended.
    """

    def __init__(self, store: Store, *keys: str, prefix: str = "", marker: str | None = None) -> None:
        self._store, self._keys, self._prefix, self._marker = store, keys, prefix, marker
        self._cipher = AESGCM(derive("cipher", *keys))

    def put(self, name: str, value: object, expires: int) -> None:
        launches.put(self._store, self._id(name), self._seal(name, value), expires, self._marker)

    def claim(self, name: str, value: object, expires: int) -> bool:
        """Put it unless the name is taken. True for one caller only, whichever worker or host asks."""
        return launches.claim(self._store, self._id(name), self._seal(name, value), expires, self._marker)

    def get(self, name: str, kind: type[Content]) -> Content | None:
        return self._open(name, launches.get(self._store, self._id(name)), kind)

    def take(self, name: str, kind: type[Content]) -> Content | None:
        """Get it and delete it, in one step."""
        return self._open(name, launches.take(self._store, self._id(name)), kind)

    def _id(self, name: str) -> str:
        return self._prefix + derive("row", name, *self._keys).hex()

    def _seal(self, name: str, value: object) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, msgspec.json.encode(value), name.encode())

    def _open(self, name: str, sealed: bytes | None, kind: type[Content]) -> Content | None:
        if sealed is None:
            return None
        try:
            content = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode())
        except InvalidTag:
            return None
        return msgspec.json.decode(content, type=kind)
