"""Ed25519 identities and their base58 spelling."""

from functools import lru_cache

import base58

from fecscope.core.errors import InputError

KEY_BYTES = 32

_DIGITS = base58.BITCOIN_ALPHABET.decode()
DIGIT_PAIRS = [high + low for high in _DIGITS for low in _DIGITS]


def to_base58(raw: bytes) -> str:
    """Four digits at a time: the library's one at a time took longer than the rest of a record."""
    number, digits = int.from_bytes(raw), []
    while number:
        number, four = divmod(number, 58**4)
        digits.append(DIGIT_PAIRS[four // 58**2] + DIGIT_PAIRS[four % 58**2])
    zeros = len(raw) - len(raw.lstrip(b"\0"))
    return "1" * zeros + "".join(reversed(digits)).lstrip("1")


@lru_cache(maxsize=256)
def key_text(key: bytes | None) -> str | None:
    return to_base58(key) if key else None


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


def parse_signature(text: str) -> bytes:
    signature = from_base58(text.strip(), 2 * KEY_BYTES)
    if signature is None:
        raise InputError(f"{text[:100]!r} is not a signature: 64 bytes in base58")
    return signature
