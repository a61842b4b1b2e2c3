import re

import pytest

from ocuscreen.api.openapi import document
from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.settings import Peer, Settings, read_settings
from tests.outside import ROOT


def test_the_defaults_are_the_safe_ones():
    settings = read_settings()
    assert (settings.host, settings.release) == ("127.0.0.1", "review")
    assert (settings.pacs_url, settings.emr_url) == (None, None)


def test_a_pacs_is_named_by_title_host_and_port(monkeypatch):
    monkeypatch.setenv("OCUSCREEN_PACS_URL", "dicom://Main%20PACS@127.0.0.1:104")
    assert read_settings().pacs_url == Peer("127.0.0.1", 104, "Main PACS")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PACS_URL", "dicom://127.0.0.1:104"),
        ("EMR_URL", "http://127.0.0.1:80"),
        ("EMR_URL", "mllp://127.0.0.1"),
        ("FHIR_URL", "mllp://127.0.0.1:80"),
        ("PACS_URL", "https://"),
        ("DICOM_CALLERS", "PACS"),
        ("DICOM_CALLERS", "127.0.0.1"),
        ("DICOM_CALLERS", "PACS@a-name"),
        ("HL7_ORDER_FIELDS", "PID-3"),
        ("HL7_ACCESSION_FIELDS", "obr.2"),
        ("TLS_CERT", "no such file"),
        ("KEEP_IMAGES_DAYS", "-1"),
        ("HTTP_PORT", "eighty"),
        ("RELEASE", "yes"),
        ("AE_TITLE", "A TITLE THAT IS TOO LONG"),
        ("STORAGE_URL", "gs://bucket/prefix"),
        ("STORAGE_URL", "s3://"),
        ("DATABASE_URL", "mysql://127.0.0.1/ocuscreen"),
        ("DATABASE_URL", "sqlite:///:memory:"),
        ("ROLE", "intake"),
        ("ROLE", "gpu"),
        ("MODELS_DIR", "no such folder"),
        ("STUDY_QUIET_SECONDS", "inf"),
        ("PROGRAMME", "glaucoma,myopia"),
        ("RELASE", "shadow"),
        ("PACS_ULR", "dicom://PACS@127.0.0.1:104"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"OCUSCREEN_{name}", value)
    with pytest.raises(InvalidSettings, match=rf"^OCUSCREEN_{name}: .+\Z"):
        read_settings()


def test_the_settings_page_lists_every_setting_with_its_default(monkeypatch):
    page, defaults = (ROOT / "docs/reference/settings.md").read_text(), Settings()
    listed = dict(re.findall(r"^\| `OCUSCREEN_(\w+)` \| ([^|]+) \|", page, re.M))
    assert sorted(name.lower() for name in listed) == sorted(Settings.model_fields)
    for name, said in listed.items():
        if literal := re.fullmatch(r"`([^`]+)`|([\d.]+)(?:: .*)?", said):
            monkeypatch.setenv(f"OCUSCREEN_{name}", literal[1] or literal[2])
            assert read_settings() == defaults, name
        elif name != "DATA_DIR":
            assert not getattr(defaults, name.lower()), f"the page does not give {name}'s default"


def test_openapi_yaml_is_current():
    assert (ROOT / "openapi.yaml").read_text() == document(), "run `make openapi`"
