from datetime import date

import pytest

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.visual_field.visits import read_visits

VISITS = [(date(2021, 3, 4), -3.1), (date(2022, 3, 24), -4.0), (date(2023, 9, 1), -5.25)]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "visits.csv").write_bytes(text.encode(encoding))
        return read_visits(tmp_path / "visits.csv", **options)

    return read


def visits_of(histories):
    (history,) = histories.values()
    return [(visit.date, visit.md_db) for visit in history.visits]


def dated(*cells):
    return "date;md_db\n" + "".join(f"{c};{md}\n" for c, (_, md) in zip(cells, VISITS, strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "date,md_db\n2023-09-01,-5.25\n2021-03-04,-3.1\n2022-03-24,-4\n",
        "Frau Müller;;\r\nDate;02.01.2027\r\n\r\nDate;MD (dB);PSD\r\n"
        "04.03.2021;-3,1;2,4\r\n24.03.2022;-4,0;n/a\r\n01.09.2023;-5,25;\r\n;;\r\n",
        'Exam date,MD,Notes\r3/4/21,"-3,1",a\r3/24/22,\u20134 dB,\r9/1/23,-5.25,"b, c"',
        "MD\tVisit Date\n-3.10\t4 March 2021\n-4\t24-Mar-22\n-5.25\tSept 1st, 2023\n",
    ],
)
def test_visits_read_the_same_however_a_spreadsheet_saved_them(read, text, encoding):
    assert visits_of(read(text, encoding)) == VISITS


@pytest.mark.parametrize(
    "cells",
    [
        ("04/03/2021", "24/03/2022", "01/09/2023"),
        ("03/04/2021", "03/24/2022", "09/01/2023"),
        ("03.04.2021", "03.24.2022", "09.01.2023"),
        ("4.3.21", "24.3.22", "1.9.23"),
        ("20210304", "2022/3/24", "2023.09.01"),
        ("2021-03-04 00:00:00", "2022-03-24T09:30:00+01:00", "1 Sep 2023 2:15 PM"),
    ],
)
def test_any_plain_spelling_of_the_dates_is_read(read, cells):
    assert visits_of(read(dated(*cells))) == VISITS


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (("04/03/2021", "05/03/2022", "01/09/2023"), "dmy", date(2021, 3, 4)),
        (("04/03/2021", "05/03/2022", "01/09/2023"), "mdy", date(2021, 4, 3)),
        (("21/03/04", "22/03/24", "23/09/01"), "ymd", date(2021, 3, 4)),
    ],
)
def test_an_ambiguous_date_is_never_guessed(read, cells, order, first):
    with pytest.raises(InvalidManifest, match=f"row 2: the date '{cells[0]}' is ambiguous"):
        read(dated(*cells))
    assert visits_of(read(dated(*cells), date_order=order))[0][0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("24/03/2021", "03/24/2022", "01/09/2023"), "row 3: '03/24/2022' is not a date in"),
        (dated("2021-02-30", "2022-01-01", "2023-01-01"), "row 2: '2021-02-30' is not a date;"),
        (dated("44259", "44644", "45170"), "row 2: '44259' is not a date"),
        (dated("March 2021", "March 2022", "May 2023"), "row 2: 'March 2021' is not a date"),
        (dated("2021-03-04", "2021-03-04", "2023-01-01"), "2 visits are dated 2021-03-04"),
        ("date,md\n2021-03-04,32", "row 2: md_db is '32'"),
        ("date,md\n2021-03-04,", "row 2: md_db is blank"),
        ("date,md\n2021-03-04,-3,1", "row 2 has more cells"),
        ("date,md,eye\n2021-03-04,-3,OU", "row 2: eye is 'OU'"),
        ("date,md,eye\n2021-03-04,-3,OD\n2022-03-04,-3,", "row 3: eye is blank"),
        ("date,vfi\n2021-03-04,90", "no column named 'md_db'"),
        ("date,md\n", "no visits"),
        ("PK\x03\x04", "is a workbook"),
    ],
)
def test_a_fault_is_named_with_its_value(read, text, message):
    with pytest.raises(InvalidManifest, match=message):
        read(text)


def test_two_eyes_or_patients_are_never_one_series(read):
    histories = read(
        "Patient ID,eye,date,md\nA,OD,2021-03-04,-1\nA,OS,2021-03-04,-2\n"
        "B,right,2021-03-04,-3\nA,R,2022-03-04,-4"
    )
    assert {str(whose): [v.md_db for v in h.visits] for whose, h in histories.items()} == {
        "A, right eye": [-1, -4],
        "A, left eye": [-2],
        "B, right eye": [-3],
    }


def test_an_age_at_a_later_visit_is_taken_back_to_the_first(read):
    (history,) = read("date,md,age\n2024-01-01,-2,64\n2020-01-01,-1,").values()
    assert history.age_at_first_visit == pytest.approx(60)
