"""Encryption of what must be read back: webhook secrets, refresh answers, download links."""

import base64
import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken


class Sealer:
    def __init__(self, secret_key: str) -> None:
        self._fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(secret_key.encode()).digest()))

    def seal(self, purpose: str, text: str) -> str:
        return self._fernet.encrypt(f"{purpose}:{text}".encode()).decode()

    def unseal(self, purpose: str, sealed: str, max_age: int | None = None) -> str | None:
        """Decrypt a sealed text. Return None if it is forged or too old, or has another purpose or key."""
        try:
            sealed_for, _, text = self._fernet.decrypt(sealed.encode(), max_age).decode().partition(":")
        except InvalidToken:
            return None
        return text if sealed_for == purpose else None


def key_in(file: Path) -> str:
    """Return the secret key in this file, which is made on first use. Processes that race all get the same key."""
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    return file.read_text().strip()
