"""Each eye's findings and retinopathy grade: the model's, a reader's, and those that stand."""

from ocuscreen.domain.errors import InvalidRequest
from ocuscreen.domain.findings import REFERABLE_GRADE, Finding
from ocuscreen.domain.results import Screening, evidence, not_assessed
from ocuscreen.domain.review import Act, EyeGrade, Marks, Opinion, Review

RETINOPATHY, MACULOPATHY = Finding.DIABETIC_RETINOPATHY, Finding.MACULAR_OEDEMA


def overlaid(lower: Marks, upper: Marks) -> Marks:
    merged = {place: lower.get(place, {}) | upper.get(place, {}) for place in lower | upper}
    return {place: own for place, own in merged.items() if own}


def present(marks: Marks) -> set[tuple[str, Finding]]:
    return {(place, f) for place, own in marks.items() for f, is_there in own.items() if is_there}


def model_marks(screening: Screening) -> Marks:
    """Returns what the model found, or had a good enough view to rule out."""
    return {
        place: {
            finding: image.findings[finding].positive
            for finding, image in evidence(images).items()
            if finding not in not_assessed(images)
        }
        for place, images in screening.places.items()
    }


def model_grades(screening: Screening) -> dict[str, int]:
    """Returns the model's grade of retinopathy, for each eye in which it assessed that."""
    marks = model_marks(screening)
    grades = {
        place: evidence(images)[RETINOPATHY].findings[RETINOPATHY].grade
        for place, images in screening.places.items()
        if RETINOPATHY in marks[place]
    }
    return {place: grade for place, grade in grades.items() if grade is not None}


def given_marks(opinion: Opinion) -> Marks:
    """Returns the reader's findings, together with those that their grades imply."""
    implied: Marks = {}
    for place, grade in opinion.grades.items():
        own = implied[place] = {}
        if grade.retinopathy is not None:
            own[RETINOPATHY] = grade.retinopathy >= REFERABLE_GRADE
        if grade.maculopathy is not None:
            own[MACULOPATHY] = grade.maculopathy
        for finding, is_there in opinion.findings.get(place, {}).items():
            if own.get(finding, is_there) != is_there:
                raise InvalidRequest(f"grades.{place} contradicts findings.{place}.{finding}")
    return overlaid(opinion.findings, implied)


def retinopathy_of(said: Opinion | Review | None) -> dict[str, int]:
    grades = said.grades.items() if said else ()
    return {place: own.retinopathy for place, own in grades if own.retinopathy is not None}


def signed_marks(screening: Screening) -> Marks:
    """Returns what is left of the last verdict. A later image may show what it called absent."""
    if not (review := screening.review):
        return {}
    return {
        place: {f: is_there for f, is_there in own.items() if is_there or not review.reopened}
        for place, own in review.findings.items()
        if place in screening.places
    }


def presumed_marks(screening: Screening) -> Marks:
    """Returns what holds where no one has marked: the model's, unless a blind grade replaced it."""
    review = screening.signed
    return {} if review and review.blind and review.action == Act.GRADE else model_marks(screening)


def standing_marks(screening: Screening) -> Marks:
    """Returns what a reader signs if they change nothing."""
    return overlaid(presumed_marks(screening), signed_marks(screening))


def standing_grades(screening: Screening) -> dict[str, int]:
    """Returns the grades of retinopathy that a reader signs if they change nothing."""
    signed = signed_marks(screening)
    marked = {place for place, own in signed.items() if RETINOPATHY in own}
    return {p: grade for p, grade in model_grades(screening).items() if p not in marked} | {
        p: grade for p, grade in retinopathy_of(screening.review).items() if p in marked
    }


def eye_grades(marks: Marks, *sources: Opinion | Review | None) -> dict[str, EyeGrade]:
    """Merges grades, the later source over the earlier, keeping those that `marks` bear out."""
    retinopathy = {p: grade for said in sources for p, grade in retinopathy_of(said).items()}
    graded = {place for said in sources if said for place in said.grades}
    grades = {}
    for place, own in marks.items():
        grade = retinopathy.get(place)
        if grade is not None and own.get(RETINOPATHY) != (grade >= REFERABLE_GRADE):
            grade = None
        if place in graded and (grade is not None or MACULOPATHY in own):
            grades[place] = EyeGrade(retinopathy=grade, maculopathy=own.get(MACULOPATHY))
    return grades
