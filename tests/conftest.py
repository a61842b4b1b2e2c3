import os

import pytest
from hypothesis import settings

from demo.camera import retina_jpeg
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener

pytest_plugins = ["tests.servers"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left with one while the others idle."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    for name in [name for name in os.environ if name.startswith("OCUSCREEN_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def retina():
    return retina_jpeg()


@pytest.fixture(scope="session")
def screener():
    with Screener(read_models(), "cpu") as screener:
        yield screener


@pytest.fixture(scope="session")
def look(screener):
    """One file's image result, through the shipped bundle."""

    def look(data, **options):
        return screener.screen([File.of("photo", data)], Context(), **options).images[0]

    return look
