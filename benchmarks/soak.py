"""A bad week, compressed: nothing may be lost or doubled, and memory must stay flat.

Visits come by every way in, and are sent again until they are acknowledged, as a PACS would. The
PACS and the EMR go up and down, the EMR chokes on some patients, and some files break the decoder.
In the first half the service is killed at random moments. It then runs on, so that a leak would
show, while a backup and an erasure are under way.
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil
from pydicom import Dataset
from pydicom.encaps import encapsulate

from benchmarks import faulty_decoder
from benchmarks.traffic import audit, is_idle, send_study, two_eye_studies
from demo.peers import LOOPBACK, RESET, Emr, Pacs
from demo.service import Service, closed_port, wait_for

SENDERS = 3
PUSHES = ("c-store", "c-store", "c-store", "stow")
WAYS = (*PUSHES, "rest", "rest-async")
CHOKING_EVERY, CRASHING_EVERY, HANGING_EVERY = 7, 23, 300
ERASED_NAME = "Forgotten^Patient"
MOST_GROWTH_MIB = 50
PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    acknowledged: int
    kills: int
    outages: int
    poison_reports: int
    poison_files: int
    corrected: int
    repeats: int
    """Reports that came again, identical, because they were declined or their answer was lost."""
    memory_mib: list[int]
    """The service's own process, in the third quarter of its last life and in the fourth."""
    faults: list[str]


class Soak:
    def __init__(self, folder: Path, visits: int, seed: int, stack: ExitStack) -> None:
        self.folder, self.chance, self.calm = folder, random.Random(seed), threading.Event()
        self.erased, *self.visits = two_eye_studies(visits + 1)
        for image in self.erased:
            image.PatientName = ERASED_NAME
        self.choking = {pair[0].PatientID: RESET for pair in self.visits[3::CHOKING_EVERY]}
        self.fatal = dict.fromkeys(range(5, visits, CRASHING_EVERY), "crash")
        self.fatal |= dict.fromkeys(range(HANGING_EVERY // 2, visits, HANGING_EVERY), "hang")
        for number, fault in self.fatal.items():
            self.visits[number][1].PixelData = encapsulate([faulty_decoder.fatal_jpeg(fault)])
        self.acknowledged: list[list[Dataset]] = []
        self.received: dict[type, list] = {Pacs: [], Emr: []}
        self.ports = {kind: stack.enter_context(closed_port()) for kind in self.received}
        stack.enter_context(patch.dict(os.environ, faulty_decoder.environment()))
        self.service = Service(
            folder,
            pacs_url=f"dicom://PACS@{LOOPBACK}:{self.ports[Pacs]}",
            emr_url=f"mllp://{LOOPBACK}:{self.ports[Emr]}",
            study_quiet_seconds=0.3,
            study_incomplete_seconds=0.3,  # so a kill between two eyes gives a correction
        )
        self.client = stack.enter_context(self.service.client())
        stack.enter_context(self.service)

    def peer(self, kind: type) -> Pacs | Emr:
        peer = kind(self.ports[kind], received=self.received[kind])
        if kind is Emr:
            peer.answers = self.choking
        return peer

    def flap(self, kind: type, chance: random.Random) -> int:
        """Runs a peer, with outages, until things calm down. Gives the number of outages."""
        outages = 0
        while not self.calm.is_set():
            with self.peer(kind):
                self.calm.wait(chance.uniform(3, 15))
            outages += not self.calm.wait(chance.uniform(0.2, 3))
        return outages

    def send(self, pair: list[Dataset], way: str) -> None:
        while not send_study(self.service, self.client, pair, way):
            if self.calm.wait(1):
                return
        self.acknowledged.append(pair)

    def await_acknowledged(self, count: int) -> None:
        wait_for(lambda: len(self.acknowledged) >= count, PATIENCE_SECONDS)

    def kill(self, kills: int) -> None:
        for count in sorted(self.chance.randrange(1, len(self.visits) // 2) for _ in range(kills)):
            self.await_acknowledged(count)
            time.sleep(self.chance.uniform(0, 1.5))  # a second kill may so land in the start-up
            self.service.process.kill()
            self.service.process.wait()
            self.service.start()

    def watch_memory(self, done: threading.Event) -> list[int]:
        process, samples = psutil.Process(self.service.process.pid), []
        while not done.wait(0.2):
            samples.append(process.memory_info().rss / 2**20)
        quarter = len(samples) // 4
        return [round(statistics.median(samples[n * quarter : (n + 1) * quarter])) for n in (2, 3)]

    def back_up_and_erase(self) -> list[str]:
        """Erases a patient once a backup has begun, and gives what is wrong with the backup."""
        backup, erased_id = self.folder / "backup", self.erased[0].PatientID
        owed = {pair[0].PatientID for pair in self.acknowledged.copy()} - {erased_id}
        command = [sys.executable, "-m", "ocuscreen", "backup", backup]
        environment = os.environ | self.service.variables
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: backup.exists() or process.poll() is not None, PATIENCE_SECONDS)
            wait_for(lambda: self._erase(erased_id), PATIENCE_SECONDS, every=0.5)
        if process.returncode:
            return [f"the backup ended with status {process.returncode}"]
        with closing(sqlite3.connect(backup / "ocuscreen.db")) as copy:
            held = {row[0] for row in copy.execute("SELECT patient_id FROM screenings")}
        return [f"{patient_id} is not in the backup" for patient_id in owed - held]

    def _erase(self, patient_id: str) -> bool:
        with suppress(httpx.TransportError):
            answer = self.client.post("/v1/erasures", json={"patient_id": patient_id})
            return answer.status_code == 200
        return False

    def only_poison_waits(self) -> bool:
        """Whether everything is screened and sent, but for the reports that the EMR chokes on."""
        time.sleep(0.5)
        if b'ocuscreen_queue_depth{queue="studies"} 0.0' not in self.service.fetch("/metrics"):
            return False
        pending = self.client.get("/v1/deliveries?state=pending&limit=1000").json()
        return all("broke the connection" in (each["detail"] or "") for each in pending)

    def traces(self) -> list[str]:
        files = (path for path in (self.folder / "data").rglob("*") if path.is_file())
        name = ERASED_NAME.encode()
        return [f"{path} names the erased patient" for path in files if name in path.read_bytes()]


def run(folder: Path, visits: int, kills: int, seed: int) -> Outcome:
    with ExitStack() as stack:
        soak, done = Soak(folder, visits, seed, stack), threading.Event()
        chance, service = soak.chance, soak.service
        background = stack.enter_context(ThreadPoolExecutor(3))
        senders = stack.enter_context(ThreadPoolExecutor(SENDERS))
        stack.callback(done.set)
        stack.callback(soak.calm.set)
        flapping = [
            background.submit(soak.flap, kind, random.Random(chance.random()))
            for kind in soak.received
        ]
        # A caller who waits is told that a file is fatal, so those are pushed.
        ways = [chance.choice(PUSHES if n in soak.fatal else WAYS) for n in range(visits)]
        soak.send(soak.erased, "c-store")
        soak.acknowledged.clear()
        sending = senders.map(soak.send, soak.visits, ways)
        soak.kill(kills)
        memory = background.submit(soak.watch_memory, done)
        faults = soak.back_up_and_erase()
        list(sending)
        soak.calm.set()
        outages, poison_reports = sum(each.result() for each in flapping), len(soak.choking)
        with soak.peer(Pacs), soak.peer(Emr):
            wait_for(soak.only_poison_waits, PATIENCE_SECONDS + visits)
            done.set()
            soak.choking.clear()
            wait_for(lambda: is_idle(service), PATIENCE_SECONDS)
        found = {one.PatientID: service.screenings(one.StudyInstanceUID) for one, _ in soak.visits}
        faults += [f"a job is failing: {job}" for job in soak.client.get("/v1/jobs").json()]
        faults += [f"refused: {each}" for each in soak.client.get("/v1/deliveries").json()]
        faults += soak.traces()
    earlier, later = memory_mib = memory.result()
    if later - earlier > MOST_GROWTH_MIB:
        faults.append(f"memory grew from {earlier} to {later} MiB")
    repeats, wrong_reports = audit(found, soak.received[Pacs], soak.received[Emr])
    return Outcome(
        acknowledged=len(soak.acknowledged),
        kills=kills,
        outages=outages,
        poison_reports=poison_reports,
        poison_files=len(soak.fatal),
        corrected=sum(each["revision"] > 1 for theirs in found.values() for each in theirs),
        repeats=repeats,
        memory_mib=memory_mib,
        faults=faults + wrong_reports,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"visits": 2000, "kills": 50, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(Path(folder), **vars(parser.parse_args()))
    print(json.dumps(vars(outcome), indent=2))
    raise SystemExit(bool(outcome.faults))


if __name__ == "__main__":
    main()
