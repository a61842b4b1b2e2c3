"""The places for uploads."""

import anyio
import httpx
import pytest
from fastapi import FastAPI, Request

from ocuscreen.api import guard
from ocuscreen.api.problems import answer_errors_as_problems
from ocuscreen.metrics import Metrics


@pytest.mark.parametrize(("piece_bytes", "status"), [(1, 422), (8192, 200)])
def test_a_trickling_upload_loses_its_place_and_a_slow_one_keeps_it(
    monkeypatch, piece_bytes, status
):
    monkeypatch.setattr(guard, "STALLED_SECONDS", 1)
    app = FastAPI()
    answer_errors_as_problems(app)

    @app.post("/camera")
    async def upload(request: Request):
        await request.body()

    async def pieces():
        for _ in range(30):
            await anyio.sleep(0.05)
            yield bytes(piece_bytes)

    async def send():
        transport = httpx.ASGITransport(guard.Guard(app, None, 1, Metrics()))
        options = {"transport": transport, "headers": {"Content-Type": "multipart/form-data"}}
        async with httpx.AsyncClient(base_url="http://test", **options) as client:
            return [(await client.post("/camera", content=c)).status_code for c in (pieces(), b"")]

    assert anyio.run(send) == [status, 200]
