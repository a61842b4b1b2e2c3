"""The pages' dependencies: a signed-in user with a role, and the form token against CSRF."""

import hmac
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Request

from ocuscreen.access.keys import Caller
from ocuscreen.access.sessions import Sessions, form_token
from ocuscreen.access.users import User
from ocuscreen.domain.errors import Forbidden, Unauthorised
from ocuscreen.domain.vocabulary import Role

SESSION_COOKIE = "ocuscreen_session"
FORM_TYPE = "application/x-www-form-urlencoded"


async def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


async def check_form_token(request: Request, cookie: str) -> None:
    """Checks the CSRF token. An upload sends it as a header, so that no body is read first."""
    given = request.headers.get("x-form-token", "")
    if request.headers.get("content-type", "").startswith(FORM_TYPE):
        given = str((await request.form()).get("form_token", ""))
    if not (cookie and hmac.compare_digest(given.encode(), form_token(cookie).encode())):
        raise Forbidden("the form is out of date or came from another site; reload the page")


def _with_role(role: Role, *, is_active: bool = True) -> Any:
    async def signed_in_user(request: Request) -> User:
        sessions, token = await _sessions(request), request.cookies.get(SESSION_COOKIE, "")
        user = await to_thread.run_sync(lambda: sessions.user(token, is_active=is_active))
        if not user:
            raise Unauthorised("you have been signed out; sign in again")
        state = request.state
        state.user, state.caller = user, Caller(user.actor, user.role)
        state.form_token = form_token(token)
        if request.method not in ("GET", "HEAD"):
            await check_form_token(request, token)
        if not user.role.includes(role):
            raise Forbidden(f"this needs a user with the role '{role}'; yours is '{user.role}'")
        return user

    return Depends(signed_in_user)


Operator = Annotated[User, _with_role(Role.SUBMIT)]
PollingOperator = Annotated[User, _with_role(Role.SUBMIT, is_active=False)]
"""For a page that refreshes itself, which must not keep the session alive."""
Clinician = Annotated[User, _with_role(Role.REVIEW)]
Administrator = Annotated[User, _with_role(Role.ADMIN)]
TheSessions = Annotated[Sessions, Depends(_sessions)]
