"""The risk register: what could harm a patient, and what stands in the way."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.value import Value

Level = Annotated[int, Field(ge=1, le=5)]


class Mitigation(Value):
    what: str
    test: str
    """What shows that it works: one of our tests, or a site's own evidence."""


class Rating(Value):
    severity: Level
    likelihood: Level

    @property
    def score(self) -> int:
        return self.severity * self.likelihood  # H-UQ-MFF, section 6.3


class Risk(Value):
    hazard: str
    harm: str
    before: Rating
    after: Rating
    mitigations: list[Mitigation]
    remains: str


def read_risks(path: Path | None = None) -> list[Risk]:
    """Reads the site's own register, or else the shipped one, highest remaining score first."""
    source = path or files("ocuscreen.monitoring") / "risks.yaml"
    try:
        risks = TypeAdapter(list[Risk]).validate_python(yaml.safe_load(source.read_bytes()))
    except yaml.YAMLError as error:
        raise InvalidRequest(f"{source} is not YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = [f"entry {part + 1}" if isinstance(part, int) else part for part in fault["loc"]]
        raise InvalidRequest(": ".join([str(source), *place, fault["msg"].lower()])) from error
    return sorted(risks, key=lambda risk: (-risk.after.score, -risk.before.score))
