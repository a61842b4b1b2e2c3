import pytest

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.data.groups import fitting_and_checking
from ocuscreen.evaluation.data.manifest import read_manifest
from ocuscreen.evaluation.scoring import for_each


@pytest.fixture
def read(tmp_path):
    (tmp_path / "eyes").mkdir()
    for name, content in {"a": "1", "b": "2", "copy": "1"}.items():
        (tmp_path / "eyes" / f"{name}.jpg").write_text(content)

    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "labels.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,glaucoma,vertical_cdr\neyes/a.jpg,1,0.7\neyes/b.jpg,,\n",
        "\ufeffpath,glaucoma,vertical_cdr\r\neyes\\a.jpg,1,0.7\r\neyes\\b.jpg,,\r\n,,\r\n",
        "Audit, 2027;;\n\n Path ;Glaucoma;Vertical CDR\neyes/a.jpg;1,0;0,7\n;;\neyes/b.jpg\n",
        'path\tglaucoma\tvertical_cdr\t\n"eyes/a.jpg"\tTRUE\t.7\t\neyes/b.jpg\t \t\t\n',
        "glaucoma, path, vertical_cdr, notes\nyes, eyes/a.jpg, 0.70, x\n, eyes/b.jpg, , y",
    ],
)
def test_a_manifest_reads_the_same_however_a_spreadsheet_saved_it(read, text):
    rows = [(row.path.name, row.glaucoma, row.vertical_cdr) for row in read(text)]
    assert rows == [("a.jpg", True, 0.7), ("b.jpg", None, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,glaucoma\neyes/a.jpg,1\n\neyes/c.jpg,0", "row 4: no file at 'eyes/c.jpg'"),
        ("path,glaucoma\neyes/a.jpg,suspect", "row 2: glaucoma is 'suspect'; use 1, 0 or a blank"),
        ("path,glaucoma\neyes/a.jpg,10", "row 2: glaucoma is '10'"),
        ("path,glaucoma,split\neyes/a.jpg,1,tune", "row 2: split is 'tune'"),
        ("path,glaucoma\n,1", "row 2: path is blank"),
        ("path,glaucoma\neyes/a.jpg,0,7", "row 2 has more cells"),
        ("path,glaucoma,Glaucoma\neyes/a.jpg,0,1", "'glaucoma' appears twice"),
        (
            "path,glaucoma,Patient ID,split\neyes/a.jpg,1,P,train\neyes/b.jpg,1,P,",
            r"patient 'P' is in train \(row 2\) and no split \(row 3\)",
        ),
        ("file,glaucoma\neyes/a.jpg,1", "no column named 'path'"),
        ("path,glacoma\neyes/a.jpg,1", "add a column of 1 and 0"),
        (
            "path,glaucoma,patient,split\neyes/a.jpg,1,P,train\neyes/b.jpg,1,P,test",
            r"patient 'P' is in train \(row 2\) and test \(row 3\)",
        ),
        (
            "path,glaucoma,split\neyes/a.jpg,1,train\neyes/b.jpg,1,test\neyes/copy.jpg,1,test",
            r"'eyes/a.jpg' is in train \(row 2\) and test \(row 4\)",
        ),
    ],
)
def test_a_fault_is_named_with_its_row(read, text, message):
    with pytest.raises(InvalidManifest, match=message):
        read(text)


def test_of_two_identical_scans_only_the_one_held_out_further_is_read(read):
    lines = ["eyes/a.jpg,1,oct,test", "eyes/b.jpg,1,oct,train", "eyes/copy.jpg,1,oct,validation"]
    rows = read("\n".join(["path,amd,modality,split", *lines]))
    assert [row.name for row in rows] == ["eyes/a.jpg", "eyes/b.jpg"]


def test_another_encoding_is_refused_with_the_cure(read):
    with pytest.raises(InvalidManifest, match="save it as 'CSV UTF-8'"):
        read("path,glaucoma,patient\neyes/a.jpg,1,Muñoz", "cp1252")


def test_a_site_is_checked_on_patients_that_were_not_fitted(read):
    rows = read(
        "path,glaucoma,patient\n" + "".join(f"eyes/a.jpg,1,P{n // 2}\n" for n in range(200))
    )
    fitting, checking = fitting_and_checking(rows)
    assert len(fitting) + len(checking) == 200
    assert len(fitting) > len(checking) > 30
    assert not {row.patient for row in fitting} & {row.patient for row in checking}


def test_a_site_is_never_fitted_on_training_or_test_rows(read):
    rows = read(
        "path,glaucoma,split\neyes/a.jpg,1,test\neyes/b.jpg,1,validation\neyes/copy.jpg,1,test"
    )
    fitting, checking = fitting_and_checking(rows)
    assert ([row.number for row in fitting], [row.number for row in checking]) == ([3], [2, 4])


def test_a_row_is_read_once_and_counted_as_often_as_it_stands_for(tmp_path):
    (tmp_path / "a.jpg").touch()
    lines = ["path,glaucoma,stands_for", "a.jpg,1,", "a.jpg,1,50", *["a.jpg,0,1.25"] * 100]
    (tmp_path / "m.csv").write_text("\n".join(lines))
    read = []
    counted = for_each(read_manifest(tmp_path / "m.csv"), lambda row: read.append(row) or row, "")
    assert (len(read), sum(row.glaucoma for row in counted)) == (102, 51)
    assert sum(not row.glaucoma for row in counted) == pytest.approx(125, abs=1)
    assert for_each(counted, lambda row: row, "") == counted
