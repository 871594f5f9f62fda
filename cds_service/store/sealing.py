"""How a patient's records are packed and encrypted. This is a stored format, which migrations also use."""

import os
import zlib
from hashlib import blake2b
from pathlib import Path
from threading import Lock

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor, ZstdDecompressor

from cds_service.store.errors import StoreError

_NONCE_BYTES = 12
# What `zstandard.train_dictionary` made of the example patients' audit records. Stored records need it, so it never
# changes. A better one would go beside it under the next id, which each record names.
_USUAL = ZstdCompressionDict(Path(__file__).with_name("audits.zdict").read_bytes())
_packer, _packing = ZstdCompressor(level=1, dict_data=_USUAL), Lock()


def new_key() -> bytes:
    return os.urandom(16)


def bucket(id: str) -> int:
    """Narrows a search to a few patients, and is too short to tell which id it came from."""
    return zlib.crc32(id.encode()) & 0x3FFFF


def digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=12).digest()


def seal(key: bytes, content: bytes, like: bytes = b"") -> bytes:
    """Compresses and encrypts. What `content` shares with `like` takes next to no room, and `unseal` then needs it."""
    with _packing:
        packed = (ZstdCompressor(dict_data=_dictionary(like)) if like else _packer).compress(content)
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, packed, None)


def unseal(key: bytes, sealed: bytes, like: bytes = b"") -> bytes:
    return ZstdDecompressor(_dictionary(like)).decompress(decrypt(key, sealed))


def _dictionary(like: bytes) -> ZstdCompressionDict:
    return ZstdCompressionDict(like, DICT_TYPE_RAWCONTENT) if like else _USUAL


def decrypt(key: bytes, sealed: bytes) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
    except (InvalidTag, TypeError, ValueError) as error:
        raise StoreError("a patient's record in it is damaged") from error
