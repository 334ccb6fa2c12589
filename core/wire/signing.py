"""Ed25519 signatures. Apart from `keys`, which the command line needs before it loads libsodium."""

from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.exceptions import BadSignatureError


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
