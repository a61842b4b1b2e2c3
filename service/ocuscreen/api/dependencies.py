"""The routes' dependencies: a caller with a role, and the parts of the service."""

from typing import Annotated, Any

from fastapi import Depends, Request

from ocuscreen.access.keys import Caller
from ocuscreen.domain.errors import Forbidden
from ocuscreen.domain.vocabulary import Role
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.service import Service


def _with_role(role: Role) -> Any:
    async def caller(request: Request) -> Caller:
        authenticated: Caller = request.state.caller
        if not authenticated.role.includes(role):
            raise Forbidden(
                f"this needs a key with the role '{role}'; yours has '{authenticated.role}'"
            )
        return authenticated

    return Depends(caller)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _archive(request: Request) -> Archive:
    return (await _service(request)).archive


Submitter = Annotated[Caller, _with_role(Role.SUBMIT)]
Reviewer = Annotated[Caller, _with_role(Role.REVIEW)]
Administrator = Annotated[Caller, _with_role(Role.ADMIN)]
TheService = Annotated[Service, Depends(_service)]
TheArchive = Annotated[Archive, Depends(_archive)]


def sees_hidden(caller: Caller) -> bool:
    """Whether the caller may read a hidden result.

    An audit or a shadow case's result is kept from the keys that exist to grade it.
    """
    return caller.role != Role.REVIEW


def only_own(caller: Caller) -> str | None:
    """Returns the key's name, if it may read only what it submitted."""
    return None if caller.role.includes(Role.REVIEW) else caller.name
