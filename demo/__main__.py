"""Sends one photograph from a camera through the service to a PACS and an EMR."""

import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console

from demo.camera import photograph, push, retina_jpeg
from demo.peers import Emr, Pacs
from demo.service import Service, wait_for

OUTPUT = Path("demo-output")
say = Console(markup=False, highlight=False, soft_wrap=True).print

image = photograph(retina_jpeg(), PatientID="DEMO-1", PatientName="Doe^Jane", ImageLaterality="L")
OUTPUT.mkdir(exist_ok=True)
say("Starting the service, a PACS and an EMR on loopback.")
with (
    Pacs() as pacs,
    Emr() as emr,
    Service(
        OUTPUT,
        pacs_url=pacs.url,
        emr_url=emr.url,
        study_quiet_seconds=0.5,
        study_incomplete_seconds=0.5,
    ) as service,
):
    say("Pushing a photograph of a healthy left eye by C-STORE.\n")
    push(service.dicom_port, image)
    (screening,) = wait_for(lambda: service.screenings(image.StudyInstanceUID))
    wait_for(lambda: emr.received and len(pacs.received) == 2)
    overlay = service.fetch(screening["images"][0]["overlays"]["glaucoma"])

program = [sys.executable, "-m", "ocuscreen"]
own = {name: value for name, value in os.environ.items() if not name.startswith("OCUSCREEN_")}
password = subprocess.check_output(
    [*program, "users", "password", "admin"], env=own | service.variables, text=True
).strip()
(OUTPUT / "overlay.png").write_bytes(overlay)
(OUTPUT / "report.hl7").write_bytes(emr.received[0].encode())
pacs.received[0].save_as(OUTPUT / "report.dcm", enforce_file_format=True)

colour, decision = screening["triage"], screening["decision"].replace("_", " ")
say(f"Result: {colour.upper()}, {decision} ({screening['status']})", style=f"bold {colour}")
for reason in screening["reasons"]:
    say(f"  {reason}")
say("\nOne eye alone never clears a patient, so the other eye is asked for.")
say(f"The overlay is saved at {OUTPUT / 'overlay.png'}")
say(f"The PACS received an SR and the overlay: {OUTPUT / 'report.dcm'}")
say(f"The EMR received an ORU^R01: {OUTPUT / 'report.hl7'}")
say("\nTo review this case in the pages, run", style="bold")
say(f"  OCUSCREEN_DATA_DIR={service.settings['data_dir']} .venv/bin/ocuscreen serve")
say(f"then open http://127.0.0.1:8000/ and sign in as admin, with the password {password}")
