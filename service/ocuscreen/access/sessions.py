"""Signing in and out, and the limit on wrong passwords."""

import hmac
import secrets
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, insert, select, update

from ocuscreen.access.keys import digest
from ocuscreen.access.users import User, Users, plain_name
from ocuscreen.domain.errors import Busy, Unauthorised
from ocuscreen.domain.vocabulary import Role
from ocuscreen.store import audit
from ocuscreen.store.database import insert_if_new, microseconds
from ocuscreen.store.tables import sessions, sign_in_attempts, users

LONGEST, LONGEST_IDLE = timedelta(hours=12), timedelta(minutes=30)  # NIST SP 800-63B 4.2.3
NOTED_EVERY = timedelta(minutes=1)
WINDOW = timedelta(minutes=15)
ATTEMPTS_FROM_ONE_ADDRESS, ATTEMPTS_FROM_ANYWHERE = 5, 50
"""On one name, in a window. The second is higher, so that one machine cannot lock a user out."""


def form_token(token: str) -> str:
    """What a page must send back with a change. Only the holder of the cookie can know it."""
    return hmac.digest(token.encode(), b"form", "sha256").hex()


class Sessions:
    def __init__(self, people: Users) -> None:
        self.users, self._engine = people, people.engine

    def start(self, name: str, password: str, address: str) -> str:
        """Signs a user in, and gives the token for the cookie."""
        user, token = self.verified(name, password, address), secrets.token_urlsafe(32)
        now = microseconds()
        with self._engine.begin() as connection:
            connection.execute(delete(sessions).where(sessions.c.started_at_us < _ago(LONGEST)))
            row = {"user_name": user.name, "started_at_us": now, "used_at_us": now}
            connection.execute(insert(sessions), row | {"digest": digest(token)})
            audit.record(connection, user.actor, audit.Action.SIGN_IN)
        return token

    def verified(self, name: str, password: str, address: str) -> User:
        """Checks a password. The attempt is counted first, so that a burst gains nothing."""
        name = plain_name(name)
        limits = {
            digest(f"{address}/{name}"): ATTEMPTS_FROM_ONE_ADDRESS,
            digest(f"/{name}"): ATTEMPTS_FROM_ANYWHERE,
        }
        with self._engine.begin() as connection:
            is_allowed = all(_count(connection, key) <= most for key, most in limits.items())
        if not is_allowed:
            raise Busy(f"too many wrong passwords; try again in {WINDOW.seconds // 60} minutes")
        if not (user := self.users.verified(name, password)):
            raise Unauthorised("the name or the password is wrong")
        with self._engine.begin() as connection:
            connection.execute(
                delete(sign_in_attempts).where(sign_in_attempts.c.digest.in_(limits))
            )
        return user

    def user(self, token: str, *, is_active: bool = True) -> User | None:
        """Whose session this is. A page that refreshes itself is not active, and renews nothing."""
        this = sessions.c.digest == digest(token)
        query = select(users, sessions.c.used_at_us).join_from(sessions, users)
        query = query.where(
            this,
            users.c.password_hash.is_not(None),
            sessions.c.started_at_us > _ago(LONGEST),
            sessions.c.used_at_us > _ago(LONGEST_IDLE),
        )
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        if row and is_active and row.used_at_us < _ago(NOTED_EVERY):
            with self._engine.begin() as connection:
                connection.execute(update(sessions).where(this).values(used_at_us=microseconds()))
        return User(row.name, row.full_name, Role(row.role)) if row else None

    def end(self, token: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(sessions).where(sessions.c.digest == digest(token)))


def _count(connection: Connection, key: str) -> int:
    columns = sign_in_attempts.c
    connection.execute(delete(sign_in_attempts).where(columns.first_at_us < _ago(WINDOW)))
    insert_if_new(connection, sign_in_attempts, digest=key, attempts=0, first_at_us=microseconds())
    counting = update(sign_in_attempts).where(columns.digest == key)
    counting = counting.values(attempts=columns.attempts + 1)
    return connection.scalar(counting.returning(columns.attempts)) or 0


def _ago(period: timedelta) -> int:
    return microseconds(datetime.now(UTC) - period)
