"""A large visit shares the service's room for images with other patients."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from demo.camera import volume
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings
from ocuscreen.workflows.publishing import Publisher
from tests.pictures import SMALL, file_of, saved


@pytest.mark.parametrize("is_series", [True, False])
def test_sixty_four_files_leave_room_for_another_patient(is_series):
    content = file_of(volume([np.zeros((8, 8), np.uint8)])) if is_series else saved(SMALL)
    started, finish = threading.Event(), threading.Event()

    def screen_visit(files, *_):
        if len(files) > 1:
            started.set()
            finish.wait(60)
        return finish.is_set()

    screener = SimpleNamespace(capacity=4, screen_visit=screen_visit)
    publisher = Publisher(Settings(), screener, None, Metrics())
    with ThreadPoolExecutor() as pool:
        pool.submit(publisher.screen, [File.of("x", content)] * 64, Context(), {}, "large")
        assert started.wait(60)
        other = pool.submit(publisher.screen, [File.of("y", content)], Context(), {}, "small")
        try:
            assert other.result(30) is False
        finally:
            finish.set()
