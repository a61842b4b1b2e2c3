"""The service's settings, from OCUSCREEN_* environment variables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.domain.vocabulary import Release

PREFIX = "OCUSCREEN_"
MAX_AE_TITLE = 16  # PS3.5 table 6.2-1


@dataclass(frozen=True)
class Peer:
    host: str
    port: int
    ae_title: str = ""


def _peer(form: str) -> BeforeValidator:
    def parse(url: Any) -> Peer:
        parts = urlsplit(url)
        title = unquote(parts.username or "")
        has_title = 0 < len(title) <= MAX_AE_TITLE
        if parts.scheme != urlsplit(form).scheme or has_title != ("@" in form):
            raise ValueError(f"write it as {form}")
        if not (parts.hostname and parts.port):
            raise ValueError(f"write it as {form}")
        return Peer(parts.hostname, parts.port, title)

    return BeforeValidator(lambda url: url and parse(url))


def _folder(url: Any) -> Any:
    if url and "://" in url and not url.startswith("file://"):
        raise ValueError("this version stores images in a folder; give its path")
    return url and url.removeprefix("file://")


Port = Annotated[int, Field(ge=1, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("ocuscreen"))
    database_url: str | None = None
    storage_url: Annotated[Path | None, BeforeValidator(_folder)] = None
    host: str = "127.0.0.1"
    http_port: Port = 8000
    dicom_port: Port = 11112
    ae_title: str = Field(
        default="OCUSCREEN", pattern=r"^[!-\[\]-~][ -\[\]-~]*$", max_length=MAX_AE_TITLE
    )
    api_key: SecretStr | None = None
    study_quiet_seconds: float = Field(default=10, ge=0)
    study_incomplete_seconds: float = Field(default=300, ge=0)
    release: Release = Release.REVIEW
    models_dir: Path | None = None
    pacs_url: Annotated[Peer | None, NoDecode, _peer("dicom://AE@host:port")] = None
    emr_url: Annotated[Peer | None, NoDecode, _peer("mllp://host:port")] = None
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'ocuscreen.db'}"

    @property
    def images_dir(self) -> Path:
        return self.storage_url or self.data_dir / "images"


def read_settings(models_dir: Path | None = None) -> Settings:
    """`models_dir` is the command line's, which outranks the variable."""
    try:
        return Settings(models_dir=models_dir) if models_dir else Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name, advice = str(fault["loc"][0]).upper(), fault["msg"].removeprefix("Value error, ")
        raise InvalidSettings(f"{PREFIX}{name}: {advice}") from error
