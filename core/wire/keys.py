"""Ed25519 identities and their base58 spelling."""

import base58
from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.exceptions import BadSignatureError

from fecscope.core.errors import InputError

KEY_BYTES = 32


def to_base58(raw: bytes) -> str:
    return base58.b58encode(raw).decode()


def from_base58(text: str, length: int) -> bytes | None:
    """The `length` bytes that `text` spells, or None if it spells anything else."""
    if len(text) > 2 * length:  # decoding takes quadratic time
        return None
    try:
        raw = base58.b58decode(text)
    except ValueError:
        return None
    return raw if len(raw) == length else None


def parse_key(text: str) -> bytes:
    key = from_base58(text.strip(), KEY_BYTES)
    if key is None:
        raise InputError(f"{text[:60]!r} is not a public key: 32 bytes in base58")
    return key


def verifies(key: bytes, signature: bytes, message: bytes) -> bool:
    try:
        crypto_sign_open(signature + message, key)
    except BadSignatureError:
        return False
    return True


class Signer:
    """A key pair made from a 32-byte seed, for synthetic traffic."""

    def __init__(self, seed: bytes) -> None:
        self.key, self._secret = crypto_sign_seed_keypair(seed)

    def sign(self, message: bytes) -> bytes:
        return crypto_sign(message, self._secret)[:64]
