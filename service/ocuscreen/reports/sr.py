"""A screening as a TID 1500 measurement report, in a Comprehensive SR."""

import io
from collections.abc import Sequence

from highdicom import sr
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.sr.codedict import codes

from ocuscreen.domain.findings import PRIVATE_SCHEME, Code
from ocuscreen.domain.results import DicomSource, Screening
from ocuscreen.domain.review import Review
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Status
from ocuscreen.imaging.header import MANUFACTURER
from ocuscreen.imaging.tags import text
from ocuscreen.reports.identifiers import dicom_uid, revision_key
from ocuscreen.reports.observations import COMMENT, Observation, ObservationGroup, groups
from ocuscreen.reports.sr_groups import content_sequence
from ocuscreen.reports.study import EQUIPMENT, referenced_source, set_patient_and_study, study_uid

IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")  # CID 100 has no fundus code
SERIES_NUMBER = 9001
DEVICE_UID = "2.25.226684620210230974928909388588931363671"  # a random UUID (PS3.5 B.2)


def structured_report(screening: Screening, source: Dataset | None) -> Dataset:
    """Builds the SR. `source` is the first of the screened DICOM images, if any was DICOM."""
    sources = list(
        dict.fromkeys(filter(None, (referenced_source(screening, i) for i in screening.images)))
    )
    device = sr.DeviceObserverIdentifyingAttributes(uid=DEVICE_UID, name=MANUFACTURER)
    report_groups = _groups(screening)
    shown = dict.fromkeys(
        referenced_source(screening, group.image) for group in report_groups if group.image
    )
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=_concept(IMAGING_PROCEDURE),
        imaging_measurements=[_placeholder_group(list(filter(None, shown)))],
        title=codes.DCM.ImagingMeasurementReport,
    )
    report = sr.ComprehensiveSR(
        # highdicom takes the study from the first piece of evidence, so it must have one.
        evidence=[
            _evidence(s) for s in sources or [_reference_to_self(screening, screening.revision)]
        ],
        record_evidence=bool(sources),
        content=content,
        series_instance_uid=dicom_uid(screening, "sr"),
        series_number=SERIES_NUMBER,
        series_description="ocuscreen report",
        sop_instance_uid=_reference_to_self(screening, screening.revision).sop_instance_uid,
        instance_number=screening.revision,
        is_complete=True,
        is_final=screening.is_final or screening.status == Status.WITHDRAWN,
        previous_versions=[_evidence(_reference_to_self(screening, n)) for n in screening.replaces]
        or None,
        **EQUIPMENT,  # type: ignore[arg-type]
    )
    if screening.status in (Status.CORRECTED, Status.WITHDRAWN):
        report.CompletionFlagDescription = screening.status.upper()
    scheme = Dataset()
    scheme.CodingSchemeDesignator, scheme.CodingSchemeName = PRIVATE_SCHEME, "ocuscreen's own codes"
    report.CodingSchemeIdentificationSequence = [scheme]
    if screening.settled and screening.status != Status.WITHDRAWN:
        report.VerificationFlag = "VERIFIED"
        report.VerifyingObserverSequence = [_verifier(screening.settled, source)]
    set_patient_and_study(report, screening, source)
    return _with_groups(report, content_sequence(screening, report_groups))


def _verifier(review: Review, source: Dataset | None) -> Dataset:
    """Builds the verifying observer (PS3.3 C.17.2), which highdicom would date now."""
    observer = Dataset()
    observer.VerifyingObserverName = review.reviewer
    observer.VerifyingObserverIdentificationCodeSequence = []
    institution = text(source, "InstitutionName") if source else ""
    observer.VerifyingOrganization = institution.replace("\\", " ")[:64] or "Not stated"
    observer.VerificationDateTime = f"{review.signed_at.astimezone():%Y%m%d%H%M%S%z}"
    return observer


def _groups(screening: Screening) -> list[ObservationGroup]:
    if screening.status != Status.WITHDRAWN:
        return groups(screening)
    status = Observation(Code.private("report_status"), Code.private(screening.status))
    return [ObservationGroup("0", "Screening", [status, Observation(COMMENT, RETRACTION)])]


def _reference_to_self(screening: Screening, revision: int) -> DicomSource:
    return DicomSource(
        study_uid=study_uid(screening),
        series_uid=dicom_uid(screening, "sr"),
        sop_class_uid=uid.ComprehensiveSRStorage,
        sop_instance_uid=dicom_uid(screening, "sr", revision_key(screening, revision)),
    )


def _evidence(source: DicomSource) -> Dataset:
    dataset = Dataset()
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = source.study_uid, source.series_uid
    dataset.SOPClassUID, dataset.SOPInstanceUID = source.sop_class_uid, source.sop_instance_uid
    for keyword in ("ID", "Name", "BirthDate", "Sex"):
        setattr(dataset, f"Patient{keyword}", None)
    for keyword in ("AccessionNumber", "StudyID", "StudyDate", "StudyTime"):
        setattr(dataset, keyword, None)
    return dataset


def _concept(code: Code) -> sr.CodedConcept:
    return sr.CodedConcept(code.value, code.scheme, code.meaning)


def _placeholder_group(sources: Sequence[DicomSource]) -> sr.MeasurementsAndQualitativeEvaluations:
    """Stands in for the groups while highdicom sorts the evidence, by which images are cited."""
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=DEVICE_UID, identifier="0"),
        source_images=[
            sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.sop_instance_uid)
            for source in sources
        ],
    )


def _with_groups(report: Dataset, groups: RawDataElement) -> Dataset:
    """Inserts the encoded groups.

    The report is written and read back first: pydicom leaves an encoded element as it is only in a
    data set that it has read.
    """
    report.save_as(stream := io.BytesIO(), enforce_file_format=True)
    stream.seek(0)
    report = dcmread(stream)
    report.ContentSequence[-1][groups.tag] = groups
    return report
