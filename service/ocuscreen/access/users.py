"""The people who sign in to the pages. Only an Argon2 hash of a password is ever stored."""

import re
import secrets
import threading
import unicodedata
from dataclasses import dataclass

from pwdlib import PasswordHash
from sqlalchemy import Connection, Engine, delete, select, update

from ocuscreen.access.keys import NAME
from ocuscreen.domain.errors import InvalidRequest, NotFound, WrongState
from ocuscreen.domain.vocabulary import Role
from ocuscreen.store import audit
from ocuscreen.store.audit import Action
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import sessions, users

FIRST_USER = "admin"
PASSWORD_LENGTHS = range(12, 257)
HASHES_AT_ONCE = 2
"""Each takes 64 MiB and a core, and anyone may ask for one."""


@dataclass(frozen=True)
class User:
    name: str
    full_name: str
    """How reports name them."""
    role: Role

    @property
    def actor(self) -> str:
        """How the audit trail names them. No key can have this name."""
        return f"user:{self.name}"


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def plain_name(name: str) -> str:
    """A typed name in lower case, since tablets capitalise it."""
    return name.strip().lower()


class Users:
    def __init__(self, engine: Engine) -> None:
        self.engine, self._hashes = engine, PasswordHash.recommended()
        self._hashing = threading.Semaphore(HASHES_AT_ONCE)

    def make_first(self) -> str | None:
        """Makes an administrator and gives the password, if there has never been any user."""
        if self.listed():
            return None
        first, password = User(FIRST_USER, "Administrator", Role.ADMIN), new_password()
        return password if self._add(first, password, audit.SERVICE) else None

    def make(self, user: User, password: str, actor: str) -> None:
        if not re.fullmatch(NAME, user.name) or user.name != plain_name(user.name):
            raise InvalidRequest("a user's name is up to 64 small letters, digits and _ . @ -")
        if not re.fullmatch(r"[^\\^=\x00-\x1f]{1,64}", user.full_name):  # PS3.5 6.2, PN
            raise InvalidRequest("a full name is up to 64 characters, without \\, ^ or =")
        if not self._add(user, password, actor):
            raise WrongState(f"a user has already been named '{user.name}'; choose another name")

    def set_password(self, name: str, password: str, actor: str) -> None:
        """Sets a user's password, and signs them out everywhere."""
        hashed = self._hash(password)
        with self.engine.begin() as connection:
            _change_password(connection, name, hashed)
            audit.record(connection, actor, Action.SET_PASSWORD, detail=name)

    def remove(self, name: str, actor: str) -> None:
        with self.engine.begin() as connection:
            _change_password(connection, name, None)
            audit.record(connection, actor, Action.REMOVE_USER, detail=name)

    def listed(self) -> dict[User, bool]:
        """Everyone who was ever a user, and whether they are removed."""
        with self.engine.connect() as connection:
            rows = connection.execute(select(users).order_by(users.c.name))
            return {User(r.name, r.full_name, Role(r.role)): not r.password_hash for r in rows}

    def verified(self, name: str, password: str) -> User | None:
        """The user, if the password is right. It takes as long for a name that does not exist."""
        query = select(users).where(users.c.name == name, users.c.password_hash.is_not(None))
        with self.engine.connect() as connection:
            row = connection.execute(query).first() if re.fullmatch(NAME, name) else None
        with self._hashing:
            if not row:
                self._hashes.hash(_composed(password))
                return None
            is_right = self._hashes.verify(_composed(password), row.password_hash)
        return User(row.name, row.full_name, Role(row.role)) if is_right else None

    def _add(self, user: User, password: str, actor: str) -> bool:
        row = vars(user) | {"role": user.role.value, "password_hash": self._hash(password)}
        with self.engine.begin() as connection:
            if is_new := insert_if_new(connection, users, **row):
                audit.record(
                    connection, actor, Action.MAKE_USER, detail=f"{user.name} ({user.role})"
                )
        return is_new

    def _hash(self, password: str) -> str:
        if len(password) not in PASSWORD_LENGTHS:
            shortest, longest = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
            raise InvalidRequest(f"a password has {shortest} to {longest} characters")
        with self._hashing:
            return self._hashes.hash(_composed(password))


def _composed(password: str) -> str:
    """Normalises a password, since keyboards differ in how they write an accent."""
    return unicodedata.normalize("NFKC", password)


def _change_password(connection: Connection, name: str, hashed: str | None) -> None:
    active = users.c.name == name, users.c.password_hash.is_not(None)
    if not connection.execute(update(users).where(*active).values(password_hash=hashed)).rowcount:
        raise NotFound(f"there is no user named '{name}'")
    connection.execute(delete(sessions).where(sessions.c.user_name == name))
