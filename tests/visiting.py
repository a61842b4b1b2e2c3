"""A clinic's pictures, and one patient's ways into the real process."""

import json
import uuid
from datetime import datetime, timedelta
from functools import cache

import hl7
import pytest
from PIL import Image, ImageFilter, ImageOps
from pydicom import uid

import ocuscreen
from demo.camera import photograph, push
from demo.service import wait_for
from tests.outside import public_rows
from tests.pictures import item, retina_image, saved


@cache
def _left_eye(kind):
    if kind != "proliferative":
        healthy = retina_image().resize((700, 700))
        return healthy.filter(ImageFilter.GaussianBlur(14)) if kind == "blurred" else healthy
    for row in public_rows():
        if row.dr_grade == 4 and row.split == "train":
            image = Image.open(row.path).convert("RGB")
            both = [ocuscreen.screen(saved(each)) for each in (image, ImageOps.mirror(image))]
            if all(r.urgency == "urgent" and not r.images[0].quality.problems for r in both):
                return ImageOps.mirror(image) if both[0].images[0].eye == "right" else image
    return pytest.fail("no proliferative eye is called urgent")


@cache
def _jpeg(eye, kind):
    return saved(ImageOps.mirror(_left_eye(kind)) if eye == "right" else _left_eye(kind))


def picture(eye, kind="healthy"):
    """A JPEG that no one has sent before. `kind` is healthy, blurred or proliferative."""
    jpeg, comment = _jpeg(eye, kind), uuid.uuid4().bytes
    return jpeg[:2] + b"\xff\xfe\x00\x12" + comment + jpeg[2:]


def days_ago(days):
    return datetime.now().astimezone() - timedelta(days)


class Patient:
    def __init__(self, service, client, name="Doe^Jo", birth_date="1960-05-01", **details):
        self.service, self.client = service, client
        self.details = {"id": f"V-{uuid.uuid4().hex[:10]}", "name": name, "birth_date": birth_date}
        self.details |= details
        self.id, self.study_uid = self.details["id"], uid.generate_uid()

    def post(self, path="/v1/screen", headers=None, context=None, **eyes):
        """Each keyword is an eye, with its kind of picture. Every file has the same name."""
        told = {"patient": self.details} | (context or {})
        names = {eye: "image.jpg" if len(eyes) == 1 else f"{eye}.jpg" for eye in eyes}
        told["eyes"] = {name: eye for eye, name in names.items()}
        files = [("images", (names[eye], picture(eye, kind))) for eye, kind in eyes.items()]
        return self.client.post(
            path, files=files, data={"context": json.dumps(told)}, headers=headers
        )

    def screen(self, context=None, **eyes):
        return self.post(context=context, **eyes).raise_for_status().json()

    def add(self, screening, **eyes):
        return (
            self.post(f"/v1/screenings/{screening['id']}/images", **eyes).raise_for_status().json()
        )

    def tags(self, order=None, taken=None, **others):
        tags = {
            "PatientID": self.id,
            "PatientName": self.details["name"],
            "PatientBirthDate": self.details["birth_date"].replace("-", ""),
            "PatientSex": self.details.get("sex", ""),
            "StudyInstanceUID": self.study_uid,
            "AcquisitionDateTime": f"{taken or days_ago(0):%Y%m%d%H%M%S%z}",
        }
        if order:
            tags["RequestAttributesSequence"] = item(PlacerOrderNumberImagingServiceRequest=order)
        return tags | others

    def photograph(self, eye, kind="healthy", **tags):
        return photograph(picture(eye, kind), ImageLaterality=eye[0].upper(), **self.tags(**tags))

    def push(self, *datasets):
        assert push(self.service.dicom_port, *datasets) == [0] * len(datasets)

    def screenings(self):
        return self.client.get("/v1/screenings", params={"patient_id": self.id}).json()["items"]

    def results(self, images):
        """Waits until the patient's screenings hold so many images between them. Oldest first."""
        wait_for(
            lambda: sum(len(each["images"]) for each in self.screenings()) >= images, every=0.1
        )
        return sorted(self.screenings(), key=lambda s: s["first_screened_at"] or s["created_at"])

    def sign(self, screening, action, **said):
        opinion = {"revision": screening["revision"], "action": action, **said}
        return self.client.post(f"/v1/screenings/{screening['id']}/review", json=opinion)

    def standing(self, screening):
        cases = self.client.get("/v1/worklist", params={"q": self.id}).json()["items"]
        return next(case["standing"] for case in cases if case["screening_id"] == screening["id"])

    def delivered(self, screening):
        """Waits until none of the screening's reports is left to send."""
        path = f"/v1/screenings/{screening['id']}/deliveries"
        wait_for(lambda: all(d["state"] != "pending" for d in self.client.get(path).json()))

    def charted(self, emr, screening):
        """The decision, the urgency and the colour of each report that the EMR has had."""
        self.delivered(screening)
        return [said_in(message) for message in emr.of_patient(self.id)]


def said_in(message):
    values = {str(obx[3][0][0]): str(obx[5]) for obx in hl7.parse(message).segments("OBX")}
    return tuple(values[name].split("^")[0].lower() for name in ("DECISION", "URGENCY", "TRIAGE"))


def outcome(screening):
    return screening["decision"], screening["urgency"], screening["triage"]
