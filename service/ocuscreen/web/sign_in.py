"""The pages that sign a user in and out, and change their password."""

import re
import secrets
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from ocuscreen.access.sessions import form_token
from ocuscreen.api.problems import problem_of
from ocuscreen.domain.errors import Busy, InvalidRequest, Unauthorised
from ocuscreen.web.auth import SESSION_COOKIE, Operator, TheSessions, check_form_token
from ocuscreen.web.pages import page_router, redirect, render

FORM_COOKIE = "ocuscreen_sign_in"
"""Stands in for the session's, so that another site cannot sign a browser in as someone else."""
UNSIGNED = "you had been signed out, so nothing was signed. Sign in, and your marks will be there"
FormField = Annotated[str, Form()]
router = page_router()


@router.get("/sign-in")
def sign_in_page(request: Request, to: str = "/", unsigned: bool = False) -> Response:
    return _form(request, to, fault=UNSIGNED if unsigned else "")


async def _from_our_form(request: Request) -> None:
    await check_form_token(request, request.cookies.get(FORM_COOKIE, ""))


@router.post("/sign-in", dependencies=[Depends(_from_our_form)])
def sign_in(
    request: Request,
    sessions: TheSessions,
    name: FormField = "",
    password: FormField = "",
    to: FormField = "/",
) -> Response:
    try:
        token = sessions.start(name, password, _address(request))
    except (Unauthorised, Busy) as error:
        return _form(request, to, problem_of(error).status, name, str(error))
    is_ours = re.fullmatch(r"(/[a-z0-9][a-z0-9.-]*)+", to)
    return _with_cookie(request, redirect(to if is_ours else "/"), SESSION_COOKIE, token)


@router.post("/sign-out")
def sign_out(request: Request, sessions: TheSessions, _: Operator) -> Response:
    sessions.end(request.cookies[SESSION_COOKIE])
    response = redirect("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/password")
def password_page(request: Request, _: Operator) -> Response:
    return render(request, "password.html", fault=None)


@router.post("/password")
def change_password(
    request: Request,
    sessions: TheSessions,
    user: Operator,
    current: FormField = "",
    new: FormField = "",
    again: FormField = "",
) -> Response:
    try:
        sessions.verified(user.name, current, _address(request))
        if new != again:
            raise InvalidRequest("the two new passwords differ")
        sessions.users.set_password(user.name, new, user.actor)
    except (Unauthorised, Busy, InvalidRequest) as error:
        return render(request, "password.html", problem_of(error).status, fault=str(error))
    token = sessions.start(user.name, new, _address(request))
    return _with_cookie(request, redirect("/"), SESSION_COOKIE, token)


def _form(
    request: Request, to: str, status: int = 200, name: str = "", fault: str = ""
) -> Response:
    cookie = request.cookies.get(FORM_COOKIE) or secrets.token_urlsafe(32)
    request.state.form_token = form_token(cookie)
    page = render(request, "sign_in.html", status, to=to, name=name, fault=fault)
    return _with_cookie(request, page, FORM_COOKIE, cookie)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    """Sets a cookie, secure over TLS. Behind a proxy, only the browser's Origin tells of TLS."""
    seen = request.url.scheme, request.headers.get("origin", "").partition(":")[0]
    response.set_cookie(name, value, secure="https" in seen, httponly=True, samesite="lax")
    return response


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
