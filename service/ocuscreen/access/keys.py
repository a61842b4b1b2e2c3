"""The administrator's API key. Only its digest is ever stored."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass

from sqlalchemy import Engine, select

from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import api_keys

FIRST_KEY = "administrator"


def _digest(key: str) -> str:
    """A made key has 256 random bits, so it needs no salt or stretching."""
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True)
class Keys:
    digest: str

    def accepts(self, key: str) -> bool:
        return hmac.compare_digest(_digest(key), self.digest)


def load_keys(engine: Engine, configured: str | None) -> tuple[Keys, str | None]:
    """The configured key, or else the stored one; and that key itself, if it was made just now."""
    if configured:
        return Keys(_digest(configured.strip())), None
    made = secrets.token_urlsafe(32)
    with engine.begin() as connection:
        is_new = insert_if_new(connection, api_keys, name=FIRST_KEY, digest=_digest(made))
        query = select(api_keys.c.digest).where(api_keys.c.name == FIRST_KEY)
        return Keys(connection.execute(query).scalar_one()), made if is_new else None
