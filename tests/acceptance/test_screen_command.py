import csv
import json
import re
import subprocess
import sys

from PIL import Image

from demo.camera import localiser, photograph
from ocuscreen.access.users import Users
from ocuscreen.store.database import open_database
from tests.outside import ROOT, ocuscreen
from tests.pictures import SMALL, file_of, right_eye_jpeg, saved


def lines(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


def test_a_folder_gives_a_line_for_each_file_and_a_bad_one_stops_nothing(tmp_path, retina):
    (tmp_path / "sub").mkdir()
    contents = {"a.jpg": retina, "b.jpg": b"", "sub/a.jpg": right_eye_jpeg(), ".DS_Store": b"x"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    finished = ocuscreen(
        "screen", tmp_path, tmp_path / "gone.jpg", "--json", "--overlays", tmp_path / "out"
    )
    left, empty, right, gone = lines(finished)
    assert finished.returncode == 1
    assert [s["images"][0]["eye"] for s in (left, right)] == ["left", "right"]
    assert (empty["name"], empty["error"]["code"]) == (str(tmp_path / "b.jpg"), "unreadable_image")
    assert "No such file" in gone["error"]["message"]
    overlays = {s["images"][0]["overlays"]["glaucoma"] for s in (left, right)}
    assert [Image.open(path).format for path in overlays] == ["PNG", "PNG"]


def test_people_get_a_table_and_a_spreadsheet_in_which_names_stay_text(
    tmp_path, retina, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1 [red].jpg").write_bytes(retina)
    finished = ocuscreen("screen", "=1+1 [red].jpg", "--csv", "results.csv")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "=1+1 [red].jpg" in finished.stdout
    assert "Left eye: glaucoma" in finished.stdout
    (row,) = csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert (row["file"], row["decision"]) == ("'=1+1 [red].jpg", "no_referral")


def test_dicom_files_stand_alone_unless_grouped_by_study(tmp_path, pair):
    for number, dataset in enumerate(pair):
        (tmp_path / str(number)).write_bytes(file_of(dataset))
    assert [s["patient"] for s in lines(ocuscreen("screen", tmp_path, "--json"))] == [None, None]
    del pair[0].PixelData
    (tmp_path / "2").write_bytes(file_of(pair[0]))
    finished = ocuscreen("screen", tmp_path, "--json", "--by-study")
    (study,) = lines(finished)
    assert (study["patient"]["id"], finished.returncode) == (pair[0].PatientID, 1)
    assert [image["quality"]["problems"] for image in study["images"]] == [[], [], ["unreadable"]]


def test_a_record_with_gaps_does_not_join_two_people_and_a_localiser_is_a_companion(tmp_path):
    study = {"StudyInstanceUID": "1.2.3", "PatientID": "1"}
    datasets = [
        *(
            photograph(saved(SMALL), PatientBirthDate=born, **study)
            for born in ("", "19500101", "19900101")
        ),
        localiser(**study),
    ]
    for number, dataset in enumerate(datasets):
        (tmp_path / str(number)).write_bytes(file_of(dataset))
    first, second = lines(ocuscreen("screen", tmp_path, "--json", "--by-study"))
    assert [s["patient"]["birth_date"] for s in (first, second)] == ["1950-01-01", "1990-01-01"]
    assert [len(s["images"]) for s in (first, second)] == [2, 1]
    assert [each["name"] for each in first["not_screened"]] == [str(tmp_path / "3")]


def test_a_second_run_passes_over_what_the_first_left_in_the_folder(tmp_path, retina):
    (tmp_path / "a.jpg").write_bytes(retina)
    options = "--json", "--overlays", tmp_path, "--csv", tmp_path / "results.csv"
    assert [len(lines(ocuscreen("screen", tmp_path, *options))) for _ in range(2)] == [1, 1]
    assert list(tmp_path.glob("*.png"))


def test_the_demo_ends_by_itself_with_a_colour_and_an_overlay(tmp_path):
    command = [sys.executable, "-m", "demo"]
    environment = {"PYTHONPATH": str(ROOT)}
    said = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=300)
    assert "Result: YELLOW, retake" in said
    assert Image.open(tmp_path / "demo-output/overlay.png").format == "PNG"
    folder, password = re.search(r"DATA_DIR=(\S+) .* serve\n.* (\S+)\n$", said).groups()
    assert Users(open_database(f"sqlite:///{tmp_path / folder}/ocuscreen.db")).verified(
        "admin", password
    )


def test_nothing_but_training_loads_torch():
    modules = "ocuscreen.server, ocuscreen.evaluation.report.page, ocuscreen.evaluation.cards.oct"
    program = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
