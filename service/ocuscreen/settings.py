"""The service's settings, from OCUSCREEN_* environment variables."""

import os
import re
import sys
import time
from dataclasses import dataclass, field
from difflib import get_close_matches
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit
from zoneinfo import TZPATH, available_timezones

from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.domain.findings import PROGRAMME, Finding
from ocuscreen.domain.vocabulary import Release

PREFIX = "OCUSCREEN_"
DATABASE_FILE, IMAGES_FOLDER, LOCK_FILE = "ocuscreen.db", "images", "serve.lock"
"""In the data folder."""
MAX_AE_TITLE = 16  # PS3.5 table 6.2-1
AE_TITLE = r"^[!-\[\]-~][ -\[\]-~]*$"
WEB_PORTS = {"http": 80, "https": 443}
ORDER_FIELDS = ("PV1-19", "ORC-2", "ORC-3", "ORC-4", *(f"OBR-{n}" for n in (2, 3, 18, 19, 20, 21)))


@dataclass(frozen=True)
class Peer:
    host: str
    port: int
    ae_title: str = ""
    tls: bool = False
    url: str | None = field(default=None, repr=False)
    """Set for a web service, and may hold a password."""


@dataclass(frozen=True)
class DicomCaller:
    ae_title: str
    """Or *, for any."""
    network: IPv4Network | IPv6Network


def _peer(*forms: str) -> BeforeValidator:
    """Each form's scheme may also end in s, for TLS."""

    def parse(url: Any) -> Peer:
        parts = urlsplit(url)
        scheme, title = parts.scheme.removesuffix("s"), unquote(parts.username or "")
        form = next((form for form in forms if form.startswith(f"{scheme}://")), "")
        has_tls = scheme != parts.scheme
        if form and parts.hostname and scheme == "http" and not (parts.query or parts.fragment):
            port = parts.port or WEB_PORTS[parts.scheme]
            return Peer(parts.hostname, port, tls=has_tls, url=url.rstrip("/"))
        has_title = bool(re.match(AE_TITLE, title)) and len(title) <= MAX_AE_TITLE
        if form.endswith(":port") and parts.hostname and parts.port and has_title == ("@" in form):
            return Peer(parts.hostname, parts.port, title, has_tls)
        raise ValueError(f"write it as {' or '.join(forms)}, with an s after the scheme for TLS")

    return BeforeValidator(lambda url: url and parse(url.strip()))


def _entries(listed: Any) -> list[str]:
    return [entry.strip() for entry in listed.split(",") if entry.strip()]


def _callers(listed: Any) -> list[DicomCaller]:
    callers = []
    for title, _, network in (entry.rpartition("@") for entry in _entries(listed)):
        try:
            callers.append(DicomCaller(title, ip_network(network, strict=False)))
        except ValueError:
            title = ""
        if not 0 < len(title) <= MAX_AE_TITLE:
            raise ValueError("write each as AE@address or AE@network, such as PACS@10.0.0.0/24")
    return callers


def _order_fields(listed: Any) -> list[str]:
    names = [entry.upper().replace(".", "-") for entry in _entries(listed)]
    if not set(names) <= set(ORDER_FIELDS):
        raise ValueError(f"choose among {', '.join(ORDER_FIELDS)}, with commas between")
    return names


def _database(url: Any) -> str:
    """Hosts of PostgreSQL hand out both postgres:// and postgresql://."""
    url = re.sub(r"^postgres(ql)?(\+psycopg)?://", "postgresql+psycopg://", url.strip())
    if not re.match(r"postgresql\+psycopg://|sqlite:///(?!:memory:).", url):
        raise ValueError("write it as postgresql://user:password@host/name or sqlite:///path")
    return str(url)


def _time_zone(given: Any) -> str:
    """The C library would silently take a name that the system does not know for UTC."""
    name = str(given).strip()
    if sys.platform == "win32":
        raise ValueError("on Windows, set the machine's own time zone instead")
    if name not in available_timezones():
        raise ValueError("give an IANA time zone, such as Europe/London")
    if not any(Path(folder, name).is_file() for folder in TZPATH):
        raise ValueError("install the system's time zones (the package tzdata)")
    return name


def _token_url(given: Any) -> str:
    """Keeps the address exactly as it is written, since an assertion names it as its audience."""
    url = str(given).strip()
    if urlsplit(url).scheme not in WEB_PORTS or not urlsplit(url).hostname:
        raise ValueError("write it as https://host/token")
    return url


def _storage(given: Any) -> str:
    url = str(given).strip().removeprefix("file://")
    if "://" in url and not re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", url):
        raise ValueError("write it as s3://bucket/prefix, or give a folder's path")
    return url.rstrip("/") or url


Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Days = Annotated[float, Field(ge=0, le=36500)]
TokenUrl = Annotated[str | None, BeforeValidator(_token_url)]
OrderFields = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_order_fields)]


@dataclass(frozen=True)
class Hl7Profile:
    """What differs from one EMR to the next."""

    order_fields: tuple[str, ...] = ("ORC-2", "OBR-2")
    accession_fields: tuple[str, ...] = ("OBR-18",)
    encoding: str = "utf-8"
    form: str = "full"
    processing_id: str = "P"
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""


@dataclass(frozen=True)
class OAuthClient:
    """How a web destination's tokens are got. It has a secret or a key."""

    prefix: str
    """Of its settings' names."""
    token_url: str
    id: str
    secret: str | None = field(repr=False)
    key: Path | None
    key_id: str | None
    scope: str | None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        validate_default=False,
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("ocuscreen"))
    database_url: Annotated[str | None, BeforeValidator(_database)] = Field(
        default=None, repr=False
    )
    storage_url: Annotated[str | None, BeforeValidator(_storage)] = None
    role: Literal["all", "intake", "inference"] = "all"
    host: str = "127.0.0.1"
    http_port: Port = 8000
    dicom_port: Port = 11112
    ae_title: str = Field(default="OCUSCREEN", pattern=AE_TITLE, max_length=MAX_AE_TITLE)
    time_zone: Annotated[str | None, BeforeValidator(_time_zone)] = None
    models_dir: DirectoryPath | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"

    study_quiet_seconds: Seconds = 10
    study_incomplete_seconds: Seconds = 300
    programme: Annotated[
        tuple[Finding, ...], NoDecode, Field(min_length=1), BeforeValidator(_entries)
    ] = PROGRAMME
    release: Release = Release.REVIEW
    audit_share: float = Field(default=0.02, ge=0, le=1)
    second_reader: bool = False
    second_reader_share: float = Field(default=0.1, ge=0, le=1)
    english_grades: bool = False
    hold_after_days: Days = 30
    keep_images_days: Days = 0
    max_uploads: int = Field(default=128, ge=1)
    max_backlog: int = Field(default=10_000, ge=1)

    api_key: SecretStr | None = None
    dicom_callers: Annotated[tuple[DicomCaller, ...], NoDecode, BeforeValidator(_callers)] = ()
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None
    tls_client_ca: FilePath | None = None
    dicom_tls: bool = True
    allow_cleartext: bool = False

    pacs_url: Annotated[
        Peer | None, NoDecode, _peer("dicom://AE@host:port", "http://host/dicom-web")
    ] = None
    pacs_token: SecretStr | None = None
    pacs_token_url: TokenUrl = None
    pacs_client_id: str | None = None
    pacs_client_secret: SecretStr | None = None
    pacs_client_key: FilePath | None = None
    pacs_client_key_id: str | None = None
    pacs_scope: str | None = None
    pacs_pdf: bool = False
    emr_url: Annotated[Peer | None, NoDecode, _peer("mllp://host:port")] = None
    fhir_url: Annotated[Peer | None, NoDecode, _peer("http://host/fhir")] = None
    fhir_token: SecretStr | None = None
    fhir_token_url: TokenUrl = None
    fhir_client_id: str | None = None
    fhir_client_secret: SecretStr | None = None
    fhir_client_key: FilePath | None = None
    fhir_client_key_id: str | None = None
    fhir_scope: str | None = None
    hl7_order_fields: OrderFields = Hl7Profile.order_fields
    hl7_accession_fields: OrderFields = Hl7Profile.accession_fields
    hl7_encoding: Literal["utf-8", "iso-8859-1", "ascii"] = "utf-8"
    hl7_form: Literal["full", "short"] = "full"
    hl7_processing_id: Literal["P", "T", "D"] = "P"
    hl7_sending_facility: str = ""
    hl7_receiving_application: str = ""
    hl7_receiving_facility: str = ""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.role != "all" and not (self.is_shared and self.storage_url):
            raise InvalidSettings(
                f"{PREFIX}ROLE: {self.role} leaves work to other replicas, so set "
                f"{PREFIX}DATABASE_URL to PostgreSQL and {PREFIX}STORAGE_URL to their bucket"
            )
        if (self.tls_key or self.tls_client_ca) and not self.tls_cert:
            raise InvalidSettings(f"{PREFIX}TLS_CERT: the other TLS settings need it")
        if self.tls_client_ca and not self.dicom_tls:
            raise InvalidSettings(f"{PREFIX}DICOM_TLS: {PREFIX}TLS_CLIENT_CA needs it to be on")
        if shared := set(self.hl7_order_fields) & set(self.hl7_accession_fields):
            raise InvalidSettings(
                f"{PREFIX}HL7_ACCESSION_FIELDS: {min(shared)} holds the order number; "
                f"take it out of {PREFIX}HL7_ORDER_FIELDS"
            )
        for name in ("pacs", "fhir"):
            self.oauth_client(name)
        return self

    def oauth_client(self, destination: str) -> OAuthClient | None:
        """The OAuth 2 client of the PACS or of the FHIR server, if it has one."""
        names = "token_url", "client_id", "client_secret", "client_key", "client_key_id", "scope"
        given = [getattr(self, f"{destination}_{name}") for name in names]
        if not any(given):
            return None
        server, client_id, secret, key, key_id, scope = given
        prefix = f"{PREFIX}{destination.upper()}_"
        if not (server and client_id and bool(secret) != bool(key)):
            raise InvalidSettings(
                f"{prefix}TOKEN_URL: OAuth 2 needs it, {prefix}CLIENT_ID, and either "
                f"{prefix}CLIENT_SECRET or {prefix}CLIENT_KEY"
            )
        if getattr(self, f"{destination}_token"):
            raise InvalidSettings(f"{prefix}TOKEN: unset it, since {prefix}TOKEN_URL gives tokens")
        secret = secret and secret.get_secret_value().strip()
        return OAuthClient(prefix, server, client_id, secret, key, key_id, scope)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / DATABASE_FILE}"

    @property
    def is_shared(self) -> bool:
        """Whether other replicas may be at work on the same data."""
        return self.database.startswith("postgresql")

    @property
    def storage(self) -> Path | str:
        """A folder, or a bucket's URL."""
        if not self.storage_url:
            return self.data_dir / IMAGES_FOLDER
        return self.storage_url if self.storage_url.startswith("s3://") else Path(self.storage_url)

    @property
    def hl7(self) -> Hl7Profile:
        return Hl7Profile(**{name[4:]: value for name, value in self if name.startswith("hl7_")})

    @property
    def pages_url(self) -> str:
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        return f"http{'s' * bool(self.tls_cert)}://{host}:{self.http_port}/"

    @property
    def is_local(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def check_network(self) -> None:
        """Beyond loopback, the site must say who may send and how they are kept private."""
        # DICOM has no key, so anyone who could reach the node could write to any chart.
        if not (self.is_local or self.dicom_callers or self.role == "inference"):
            raise InvalidSettings(
                f"{PREFIX}DICOM_CALLERS: {PREFIX}HOST is beyond loopback, so list who may send, "
                "such as PACS@10.0.0.5,CAMERA@10.1.0.0/24"
            )
        if not (self.is_local or self.tls_cert or self.allow_cleartext):
            raise InvalidSettings(
                f"{PREFIX}TLS_CERT: {PREFIX}HOST is beyond loopback, so passwords and images would "
                f"cross the network in clear; set it, or {PREFIX}ALLOW_CLEARTEXT=true behind a "
                "proxy that adds TLS"
            )


def read_settings(models_dir: Path | None = None) -> Settings:
    """Reads the settings, and makes their time zone the process's own.

    `models_dir` is the command line's, which outranks the variable.
    """
    _check_spelling()
    try:
        settings = Settings(models_dir=models_dir) if models_dir else Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name, advice = str(fault["loc"][0]).upper(), fault["msg"].removeprefix("Value error, ")
        place = "--models" if models_dir and name == "MODELS_DIR" else f"{PREFIX}{name}"
        raise InvalidSettings(f"{place}: {advice}") from error
    if settings.time_zone:
        os.environ["TZ"] = settings.time_zone
        time.tzset()
    return settings


def _check_spelling() -> None:
    """A misspelt name would leave the default in force. Kubernetes sets others with the prefix."""
    known = [name.upper() for name in Settings.model_fields]
    for variable in sorted(os.environ):
        name = variable.upper().removeprefix(PREFIX)
        is_unknown = variable.upper().startswith(PREFIX) and name not in known
        if is_unknown and (meant := get_close_matches(name, known, 1, cutoff=0.85)):
            raise InvalidSettings(f"{variable}: no such setting; is it {PREFIX}{meant[0]}?")
