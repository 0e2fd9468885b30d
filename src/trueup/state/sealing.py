"""Encryption under TRUEUP_STATE_KEY: AES-256-GCM, with a key that scrypt derives from the passphrase and a salt."""

import hashlib
import os

from trueup.state.errors import StateError

KEY_VARIABLE = "TRUEUP_STATE_KEY"
SALT_BYTES, _NONCE_BYTES = 16, 12


def passphrase() -> str:
    return os.environ.get(KEY_VARIABLE, "")


class Seal:
    def __init__(self, salt: bytes, what: str) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if not passphrase():
            raise StateError(f"{what} is encrypted", hint=f"Set {KEY_VARIABLE} to the key that it was written with.")
        self._what = what
        self._cipher = AESGCM(hashlib.scrypt(os.fsencode(passphrase()), salt=salt, n=2**14, r=8, p=1, dklen=32))

    def close(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def open(self, sealed: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            raise StateError(
                f"{KEY_VARIABLE} does not open {self._what}: it is another key, or the file is damaged"
            ) from None
