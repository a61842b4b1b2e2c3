"""The operator's commands. They work on the service's database, whether or not it is running."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ocuscreen.cli import shared
from ocuscreen.cli.shared import examples
from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.vocabulary import Role

if TYPE_CHECKING:
    from ocuscreen.store.deliveries import Delivery

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Make, list and revoke API keys.")
deliveries = typer.Typer(no_args_is_help=True, help="List and replay undelivered reports.")
app.add_typer(keys, name="keys", epilog=examples("ocuscreen keys create clinic-emr --role submit"))
app.add_typer(
    deliveries, name="deliveries", epilog=examples("ocuscreen deliveries replay --destination emr")
)

Destination = Annotated[Literal["pacs", "emr", "fhir"] | None, typer.Option()]
Limit = Annotated[int, typer.Option(min=1, max=10**9)]


@keys.command("create")
def create_key(name: str, role: Role = Role.SUBMIT) -> None:
    """Print a new key, which is shown only this once."""
    from ocuscreen.access.keys import Keys

    print(Keys(shared.database(creating=True)).make(name, role, shared.actor()))


@keys.command("list")
def list_keys() -> None:
    """List every key's name and role."""
    from ocuscreen.access.keys import Keys

    listed = Keys(shared.database()).listed().items()
    shared.print_table(
        "name role state", ((k.name, k.role, "revoked" if r else "active") for k, r in listed)
    )


@keys.command("revoke")
def revoke_key(name: str) -> None:
    """Stop a key from working, at once."""
    from ocuscreen.access.keys import Keys

    Keys(shared.database()).revoke(name, shared.actor())


@deliveries.command("list")
def list_deliveries(
    state: Literal["refused", "pending"] = "refused",
    destination: Destination = None,
    limit: Limit = 100,
) -> None:
    """List reports that were refused, or are still to be sent, and why."""
    from ocuscreen.store.deliveries import DeliveryState, in_state

    with shared.database().connect() as connection:
        _print_deliveries(in_state(connection, DeliveryState(state), destination, limit))


@deliveries.command("replay")
def replay_deliveries(
    screening: Annotated[str | None, typer.Argument(help="Its id; else every one.")] = None,
    destination: Destination = None,
) -> None:
    """Queue refused reports again. The service sends them."""
    from ocuscreen.workflows.delivery import replay
    from ocuscreen.workflows.job_client import JobClient

    engine = shared.database()
    if not (queued := replay(engine, JobClient(engine), screening, destination, shared.actor())):
        raise NotFound("there is no such refused report")
    _print_deliveries(queued)


@app.command(epilog=examples("ocuscreen jobs"))
def jobs() -> None:
    """List the background jobs that keep failing, and why. Each is tried again."""
    from ocuscreen.workflows.job_client import JobClient, migrate_queues

    migrate_queues(engine := shared.database())
    shared.print_table(
        "kind screening failures cause",
        ((j.kind, j.screening_id, j.failures, j.cause) for j in JobClient(engine).failing()),
    )


@app.command(epilog=examples("ocuscreen audit --screening ID"))
def audit(
    screening: Annotated[str | None, typer.Option(metavar="ID")] = None,
    actor: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    limit: Limit = 100,
) -> None:
    """List who read or changed which result, newest first."""
    from ocuscreen.store.audit import newest

    with shared.database().connect() as connection:
        entries = newest(connection, screening, actor, None, limit)
    shared.print_table(
        "time actor action screening revision detail",
        (
            (f"{e.at:%Y-%m-%dT%H:%M:%SZ}", e.actor, e.action, e.screening_id, e.revision, e.detail)
            for e in entries
        ),
    )


@app.command(epilog=examples("ocuscreen erase P-1 --issuer HOSPITAL"))
def erase(
    patient_id: str,
    issuer: Annotated[str | None, typer.Option(help="The id's issuer, if it has one.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete one patient's results and images for good."""
    from ocuscreen.workflows.erasure import await_flush, erase_patient

    archive = shared.archive()
    if not yes:
        typer.confirm(f"Erase everything stored for {patient_id}?", abort=True)
    done = erase_patient(archive, patient_id.strip(), issuer or None, shared.actor())
    if not done.complete:
        print("Waiting for a backup, or another reader, to let go of the old rows.", flush=True)
        await_flush(archive, math.inf)
    for other in done.other_issuers:
        print(f"This id is also stored with {f'--issuer {other}' if other else 'no issuer'}.")
    if not done.erased:
        raise NotFound("nothing is stored under that id and issuer")
    print(f"Screenings erased: {len(done.erased)}")


def _print_deliveries(listed: Iterable["Delivery"]) -> None:
    shared.print_table(
        "screening revision destination attempts fault answer",
        (
            (d.screening_id, d.revision, d.destination, d.attempts, d.detail, d.answer)
            for d in listed
        ),
    )
