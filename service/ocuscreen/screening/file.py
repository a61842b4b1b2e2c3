"""A file that was sent to be screened, with its DICOM header if it has one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.decode import peek

if TYPE_CHECKING:
    from ocuscreen.imaging.header import Header


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    header: "Header | None"

    @classmethod
    def of(cls, name: str, data: bytes) -> Self:
        try:
            return cls(name, data, peek(data))
        except UnreadableImage as error:
            raise UnreadableImage(f"{name}: {error}") from error

    @property
    def why_not_screened(self) -> str | None:
        return self.header.why_not_screened if self.header else None
