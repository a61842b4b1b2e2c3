"""How long each page takes to answer with 100,000 screenings stored.

    python -m benchmarks.pages [COUNT]

A few screenings go through the service. The rest are copies of one of them under other patients,
written straight to the database. A third wait for review, far more than a site would leave.
"""

import random
import re
import sys
import tempfile
import time
import uuid
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from sqlalchemy import Connection, Engine, insert

from benchmarks.speed.timing import heading, row, seconds_of
from demo.camera import photograph, push, retina_jpeg
from demo.service import Service
from ocuscreen.domain.review import Rank, Standing
from ocuscreen.store import cases, results, visits
from ocuscreen.store.database import microseconds, open_database
from ocuscreen.store.tables import audit, revisions, screenings
from tests.pictures import retina_image, saved

TRIES, AT_ONCE = 30, 5000
FAMILIES = ["Smith", "Garcia", "Okafor", "Nguyen", "Müller", "Hassan", "Kowalski", "Tanaka"]
GIVEN = ["Ana", "Ben", "Chidi", "Dana", "Eli", "Fatima", "Goran", "Hana", "Ivo", "Jo"]


def copy_screenings(connection: Connection, original: str, numbers: range) -> None:
    draws, now = random.Random(numbers.start), datetime.now(UTC)
    study, case = visits.find(connection, original), cases.find(connection, original)
    document = results.find(connection, original).model_dump_json()
    rows = {table: [] for table in (screenings, revisions, cases.cases, cases.case_words, audit)}
    for number in numbers:
        own, patient = str(uuid.uuid4()), f"P-{number:06}"
        name = f"{draws.choice(FAMILIES)}^{draws.choice(GIVEN)}"
        at, key = microseconds(now - timedelta(minutes=5 * number + 5)), {"screening_id": own}
        standing = draws.choices(list(Standing), [33, 2, 65])[0]
        rank = (
            Rank.OTHER
            if standing == Standing.CLOSED
            else draws.choices(list(Rank), [1, 4, 15, 80])[0]
        )
        copy = replace(study, id=own, patient_id=patient, images_at_us=at)
        rows[screenings].append(asdict(copy) | {"revised_at_us": at})
        text = document.replace(original, own).replace(case.patient_id, patient)
        rows[revisions].append(key | {"revision": 1, "document": text})
        rows[cases.cases].append(
            key
            | {"standing": standing.value, "rank": rank.value, "since_us": at, "shadow": False}
            | {"colour": draws.choice(["green", "yellow", "red"]), "outcome": case.outcome}
            | {"patient_id": patient, "patient_name": name, "reason": case.reason}
        )
        rows[cases.case_words] += [key | {"word": word} for word in cases.words_of(patient, name)]
        rows[audit].append(key | {"at_us": at, "actor": "camera", "action": "submit"})
    for table, values in rows.items():
        connection.execute(insert(table), values)


def fill(engine: Engine, original: str, count: int) -> None:
    for start in range(0, count, AT_ONCE):
        with engine.begin() as connection:
            copy_screenings(connection, original, range(start, min(count, start + AT_ONCE)))


def sign_in(service: Service, client: httpx.Client) -> None:
    password = re.search(r"The password.*: (\S+)", service.log.read_text())[1]
    fields = {"name": "admin", "password": password, "form_token": token(client.get("/sign-in"))}
    client.post("/sign-in", data=fields)


def token(page: httpx.Response) -> str:
    return re.search(r'name="form_token" value="(\w+)"', page.text)[1]


def visit(service: Service, client: httpx.Client) -> str:
    """Makes one patient's study: both eyes, at 4 megapixels."""
    left = retina_image().resize((2000, 2000))
    eyes = {"left": left, "right": left.transpose(Image.Transpose.FLIP_LEFT_RIGHT)}
    answer = client.post(
        "/v1/screen",
        files=[("images", (eye, saved(picture))) for eye, picture in eyes.items()],
        data={"context": '{"patient": {"id": "REAL-1", "name": "Doe^Jane"}}'},
        headers={"Authorization": f"Bearer {service.key}"},
    )
    return answer.raise_for_status().json()["id"]


def seconds_to_quality(service: Service, client: httpx.Client) -> float:
    """Times a C-STORE from its start until the camera page has been sent that image's quality."""
    patient, seen = uuid.uuid4().hex, ""
    image = photograph(retina_jpeg() + patient.encode(), PatientID=patient, ImageLaterality="L")
    started = time.perf_counter()
    push(service.dicom_port, image)
    while True:
        shown = client.get("/camera/arrivals", params={"seen": seen}).text
        if patient in shown and "Checking" not in shown:
            return time.perf_counter() - started
        seen = "".join(re.findall(r'data-digest="(\w+)"', shown)) or seen


def fetch(client: httpx.Client, address: str) -> None:
    client.get(address).raise_for_status()


def report(name: str, seconds: list[float]) -> None:
    row(name, *(f"{1000 * each:.0f}" for each in np.quantile(seconds, [0.5, 0.95, 1])))


def main(count: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), study_quiet_seconds=3600) as service,
        httpx.Client(base_url=service.url, timeout=120, trust_env=False) as client,
    ):
        sign_in(service, client)
        *_, latest = (visit(service, client) for _ in range(5))
        fill(open_database(f"sqlite:///{folder}/data/ocuscreen.db"), latest, count)
        case = f"/cases/{latest}"
        later = f"3_{microseconds(datetime.now(UTC) - timedelta(minutes=2 * count))}_0"
        heading(f"With {count:,} screenings", "Median, ms", "95th percentile, ms", "Slowest, ms")
        for name, address in {
            "Worklist": "/",
            "Worklist, filtered and far down": f"/?rank=3&colour=red&after={later}",
            "Closed cases": "/?standing=closed",
            "Search for a common name": "/?q=smith+ana",
            "Search for an id": f"/?q=P-{count // 2:06}",
            "Case page, with five visits": case,
            "Its 4 MP photograph": f"{case}/images/0",
            "The same, zoomed": f"{case}/images/0?full=true",
            "Its heat map": f"{case}/images/0/heat/glaucoma",
            "Its PDF": f"{case}/report.pdf",
            "Camera page": "/camera",
            "Its list of arrivals": "/camera/arrivals",
        }.items():
            report(name, [seconds_of(fetch, client, address) for _ in range(TRIES)])

        verdict = {"form_token": token(client.get(case)), "revision": 1, "action": "agree"}

        def sign(screening_id: str) -> None:
            answer = client.post(f"/cases/{screening_id}", data=verdict, follow_redirects=True)
            assert "Signed for" in answer.text

        waiting = dict.fromkeys(re.findall(r'/cases/([\w-]+)"', client.get("/").text))
        report(
            "Signing, and the next case's page",
            [seconds_of(sign, each) for each in islice(waiting, TRIES)],
        )
        report(
            "From C-STORE to its quality on the camera page",
            [seconds_to_quality(service, client) for _ in range(TRIES // 3)],
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
