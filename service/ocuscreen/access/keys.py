"""Named API keys, each with a role. Only a key's digest is ever stored."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass

from sqlalchemy import Engine, select, update

from ocuscreen.domain.errors import InvalidRequest, NotFound, WrongState
from ocuscreen.domain.vocabulary import Role
from ocuscreen.store import audit
from ocuscreen.store.audit import Action
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import api_keys

FIRST_KEY = "administrator"
CONFIGURED_KEY = "(OCUSCREEN_API_KEY)"
NAME = r"\w[\w.@-]{0,63}"


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


def digest(key: str) -> str:
    """The SHA-256 of a key. A made key has 256 random bits, so it needs no salt or stretching."""
    return hashlib.sha256(key.strip().encode()).hexdigest()


class Keys:
    """The API keys. `configured` is an administrator's, which replaces the first start's."""

    def __init__(self, engine: Engine, configured: str | None = None) -> None:
        self._engine = engine
        self._configured = digest(configured) if configured and configured.strip() else None

    def caller(self, key: str) -> Caller | None:
        """Whose key this is. It asks the database each time, so a revocation works at once."""
        given = digest(key)
        if self._configured and hmac.compare_digest(given, self._configured):
            return Caller(CONFIGURED_KEY, Role.ADMIN)
        query = select(api_keys).where(api_keys.c.digest == given, ~api_keys.c.revoked)
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        if not row or (self._configured and row.name == FIRST_KEY):
            return None
        return Caller(row.name, Role(row.role))

    def make_first(self) -> str | None:
        """Makes an administrator's key, if there has never been any key."""
        if self._configured or self.listed():
            return None
        return self._make(FIRST_KEY, Role.ADMIN, audit.SERVICE)

    def make(self, name: str, role: Role, actor: str) -> str:
        if not re.fullmatch(NAME, name):
            raise InvalidRequest("a key's name is up to 64 letters, digits and the signs _ . @ -")
        if name == FIRST_KEY:
            raise InvalidRequest(f"'{name}' is the name of the first start's key; choose another")
        return self._make(name, role, actor)

    def revoke(self, name: str, actor: str) -> None:
        revocation = update(api_keys).where(api_keys.c.name == name).values(revoked=True)
        with self._engine.begin() as connection:
            if not connection.execute(revocation).rowcount:
                raise NotFound(f"there is no key named '{name}'")
            audit.record(connection, actor, Action.REVOKE_KEY, detail=name)

    def listed(self) -> dict[Caller, bool]:
        """Every key that was ever made, and whether it is revoked."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(api_keys).order_by(api_keys.c.name))
            return {Caller(row.name, Role(row.role)): row.revoked for row in rows}

    def _make(self, name: str, role: Role, actor: str) -> str:
        key = secrets.token_urlsafe(32)
        with self._engine.begin() as connection:
            if not insert_if_new(connection, api_keys, name=name, digest=digest(key), role=role):
                # A revoked name is never used again, so that the audit trail has one meaning.
                raise WrongState(f"a key has already been named '{name}'; choose another name")
            audit.record(connection, actor, Action.MAKE_KEY, detail=f"{name} ({role})")
        return key
