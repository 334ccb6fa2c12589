"""Many signatures in base58 at once, in a quarter of the time that they take one by one."""

from collections.abc import Sequence

from fecscope.core.arrays import column, np
from fecscope.core.wire.keys import DIGIT_PAIRS
from fecscope.core.wire.layout import SIGNATURE_BYTES

# A signature is 32 words of 16 bits, and 22 limbs of four digits.
_WORDS, _LIMBS, _LIMB = SIGNATURE_BYTES // 2, 22, 58**4
_LIMBS_OF_WORD = column(
    [[2 ** (16 * word) // _LIMB**limb % _LIMB for limb in range(_LIMBS)] for word in range(_WORDS)]
)[::-1, ::-1].copy()
_PAIRS = np.array(DIGIT_PAIRS, "S2")


def signature_texts(signatures: Sequence[bytes | None]) -> list[str | None]:
    known = [(each or b"").rjust(SIGNATURE_BYTES, b"\0") for each in signatures]
    limbs = np.frombuffer(b"".join(known), ">u2").reshape(-1, _WORDS) @ _LIMBS_OF_WORD
    while (carries := limbs // _LIMB).any():
        limbs -= carries * _LIMB
        limbs[:, :-1] += carries[:, 1:]
    digits = _PAIRS[np.dstack(np.divmod(limbs, len(_PAIRS)))].tobytes().decode()
    texts: list[str | None] = []
    for at, signature in zip(range(0, len(digits), 4 * _LIMBS), signatures, strict=True):
        zeros = len(signature) - len(signature.lstrip(b"\0")) if signature else 0
        texts.append("1" * zeros + digits[at : at + 4 * _LIMBS].lstrip("1") if signature else None)
    return texts
