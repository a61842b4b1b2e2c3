"""`ocuscreen users`: the accounts that sign in to the pages."""

import sys
from typing import Annotated

import typer

from ocuscreen.cli import shared
from ocuscreen.cli.shared import examples
from ocuscreen.domain.vocabulary import Role

app = typer.Typer(
    name="users",
    no_args_is_help=True,
    help="Make, list and remove the users of the pages.",
    epilog=examples(
        'ocuscreen users create jdoe --full-name "Dr Jane Doe"',
        "ocuscreen users create clinic-3 --role submit",
        "ocuscreen users password admin",
    ),
)
Typed = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password, in place of making one up.")
]


@app.command("create")
def create_user(
    name: str,
    role: Annotated[Role, typer.Option(help="submit is a camera operator.")] = Role.REVIEW,
    full_name: Annotated[str, typer.Option(help="How reports name them.")] = "",
    typed: Typed = False,
) -> None:
    """Make a user and print their password, which is shown only this once."""
    from ocuscreen.access.users import User, Users, plain_name

    user, password = User(plain_name(name), full_name.strip() or name, role), _password(typed)
    Users(shared.database(creating=True)).make(user, password, shared.actor())
    if not typed:
        print(password)


@app.command("password")
def reset_password(name: str, typed: Typed = False) -> None:
    """Give a user a new password and print it. They are signed out everywhere."""
    from ocuscreen.access.users import Users, plain_name

    password = _password(typed)
    Users(shared.database()).set_password(plain_name(name), password, shared.actor())
    if not typed:
        print(password)


@app.command("list")
def list_users() -> None:
    """List every user's name and role."""
    from ocuscreen.access.users import Users

    listed = Users(shared.database()).listed().items()
    rows = ((u.name, u.role, "removed" if gone else "active", u.full_name) for u, gone in listed)
    shared.print_table("name role state full_name", rows)


@app.command("remove")
def remove_user(name: str) -> None:
    """Sign a user out at once, and for good. Their verdicts stay."""
    from ocuscreen.access.users import Users, plain_name

    Users(shared.database()).remove(plain_name(name), shared.actor())


def _password(typed: bool) -> str:
    from ocuscreen.access.users import new_password

    return sys.stdin.readline().rstrip("\r\n") if typed else new_password()
