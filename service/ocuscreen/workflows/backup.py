"""Backs a site up, and restores it. A backup is a data folder, whatever the site runs on.

The queues are not copied. What is left to do is read from the copied rows, and queued afresh.
"""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine

from ocuscreen.domain.errors import InvalidSettings, NotFound, WrongState
from ocuscreen.progress import tracked
from ocuscreen.settings import DATABASE_FILE, IMAGES_FOLDER, LOCK_FILE
from ocuscreen.store import audit, copying, deletion, visits
from ocuscreen.store.audit import Action
from ocuscreen.store.database import OUTAGES, first_line, flush_deleted, open_database
from ocuscreen.store.storage import Folder, Storage, locked
from ocuscreen.workflows import backlog, delivery
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.job_client import JobClient, migrate_queues

FILES_AT_ONCE = 8


@dataclass(frozen=True)
class Copied:
    screenings: int
    incomplete: list[str]
    """The screenings of which a file was missing."""


def back_up(site: Archive, folder: Path, actor: str) -> Copied:
    """Copies a site, which may be running. The folder gets its database only when complete."""
    if folder.exists() and any(folder.iterdir()):
        raise WrongState(f"{folder} is not empty; give each backup a new folder")
    with _failing_as(f"the backup to {folder} failed"), ExitStack() as on_failure:
        with site.engine.begin() as connection:
            audit.record(connection, actor, Action.BACK_UP)
        on_failure.callback(_empty, folder)  # the disk that it filled may be the site's own
        images, partial = Folder(folder / IMAGES_FOLDER), folder / "unfinished.db"
        with _opened(partial) as engine:
            copy = Archive(engine, images)
            # Rows first: a file is stored before its row, so each row's file is there to be copied.
            _copy_rows(site.engine, engine)
            missing = _copy_files(engine, site.storage, images)
            doubtful = sorted({*missing, *_erased_since(site, copy)})
            lost = [each for each in doubtful if not _follow_deletion(site, copy, each)]
            copied = Copied(_count(engine), lost)
            if not flush_deleted(engine):  # closing would also move the log's rows, but silently
                raise OSError("its database is in use")
        partial.rename(folder / DATABASE_FILE)
        on_failure.pop_all()
    return copied


def restore(folder: Path, site: Archive, scratch: Path, actor: str) -> Copied:
    """Copies a backup, unchanged, into an empty site. The rows go in last, all at once."""
    if not (folder / DATABASE_FILE).exists():
        raise NotFound(f"{folder} is not a finished backup: it has no {DATABASE_FILE}")
    with site.engine.connect() as connection:
        if not copying.is_empty(connection):
            raise WrongState("the site is not empty; restore into a new database or data folder")
    with _failing_as(f"the restore from {folder} failed"), ExitStack() as stack:
        if (folder / LOCK_FILE).exists():  # what a running service took meanwhile would be lost
            stack.enter_context(locked(folder))
        # A copy, since opening an older version's database migrates it.
        aside = Path(stack.enter_context(TemporaryDirectory(dir=scratch)))
        for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal"):
            if (folder / name).exists():
                shutil.copyfile(folder / name, aside / name)
        backup = stack.enter_context(_opened(aside / DATABASE_FILE))
        missing = _copy_files(backup, Folder(folder / IMAGES_FOLDER), site.storage)
        _copy_rows(backup, site.engine)
    with site.engine.begin() as connection:
        audit.record(connection, actor, Action.RESTORE)
    return Copied(_count(site.engine), missing)


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """Gives a fault of a disk or a database, such as a full disk, as one line."""
    try:
        yield
    except OUTAGES as error:
        raise OSError(f"{message}: {first_line(error)}") from error
    except InvalidSettings as error:  # from opening the backup's own database
        raise InvalidSettings(f"{message}: {error}") from error


def _empty(folder: Path) -> None:
    for path in folder.glob("*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _erased_since(site: Archive, copy: Archive) -> list[str]:
    """The screenings that the site has erased since the copy's rows were read."""
    with copy.engine.connect() as connection:
        (latest,) = audit.newest(connection, None, None, None, 1)
    with site.engine.connect() as connection:
        return audit.erased_after(connection, latest.id)


@contextmanager
def _opened(path: Path) -> Iterator[Engine]:
    engine = open_database(f"sqlite:///{path}")
    try:
        yield engine
    finally:
        engine.dispose()  # which folds the write-ahead log into the file


def _copy_rows(source: Engine, target: Engine) -> None:
    migrate_queues(target)
    client = JobClient(target)
    with target.begin() as connection:
        copying.copy_rows(source, connection)
        backlog.queue_all(connection, client)
        delivery.queue_all(connection, client)


def _copy_files(listing: Engine, source: Storage, target: Storage) -> list[str]:
    """Copies the files that `listing` names, and gives the screenings that lack one."""

    def is_copied(key: str) -> bool:
        with ExitStack() as stack:
            try:
                (path,) = stack.enter_context(source.fetched([key]))
                stream = stack.enter_context(path.open("rb"))
            except FileNotFoundError:
                return False
            target.copy_in(key, stream)
        return True

    missing: set[str] = set()
    with listing.connect() as connection, ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        for some in tracked(copying.kept_files(connection), "Copying images"):
            outcomes = zip(some, pool.map(is_copied, [key for _, key in some]), strict=True)
            missing |= {screening_id for (screening_id, _), is_done in outcomes if not is_done}
    return sorted(missing)


def _follow_deletion(site: Archive, copy: Archive, screening_id: str) -> bool:
    """Deletes from the copy what the site has deleted meanwhile. False if it has not."""
    with site.engine.connect() as connection:
        visit = visits.find(connection, screening_id)
    if visit and visit.has_images:
        return False
    with copy.engine.begin() as connection:
        copy.storage.remove(*(file.key for file in visits.files_of(connection, screening_id)))
        (copying.forget_images if visit else deletion.erase)(connection, screening_id)
    return True


def _count(engine: Engine) -> int:
    with engine.connect() as connection:
        return visits.count_all(connection)
