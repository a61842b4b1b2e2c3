"""A screening as a TID 1500 measurement report, in a Comprehensive SR."""

from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from ocuscreen.domain.findings import PRIVATE_SCHEME, Code
from ocuscreen.domain.results import DicomSource, Screening
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Eye, Status
from ocuscreen.imaging.header import MANUFACTURER
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.reports.observations import COMMENT, Group, Observation, groups
from ocuscreen.reports.study import EQUIPMENT, cited, stamp, study_uid

IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")  # CID 100 has no fundus code
SERIES_NUMBER = 9001
DEVICE_UID = "2.25.132718493060358121873205317452908421563"
LATERALITY = {Eye.RIGHT: codes.SCT.Right, Eye.LEFT: codes.SCT.Left}


def structured_report(screening: Screening, source: Dataset | None) -> Dataset:
    """`source` is the first of the screened DICOM images, if any was DICOM."""
    sources = list(dict.fromkeys(filter(None, (cited(screening, i) for i in screening.images))))
    device = sr.DeviceObserverIdentifyingAttributes(uid=DEVICE_UID, name=MANUFACTURER)
    said = _said(screening)
    made = [_group(screening, group) for group in said]
    # highdicom copies and searches the whole tree, which takes twice as long as making it. It
    # needs only one group for each image that is cited, so the rest are put in afterwards.
    citing = {g.image and g.image.dicom: group for g, group in zip(said, made, strict=True)}
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=_concept(IMAGING_PROCEDURE),
        imaging_measurements=list(citing.values()),
        title=codes.DCM.ImagingMeasurementReport,
    )
    report = sr.ComprehensiveSR(
        # highdicom takes the study from the first piece of evidence, so it must have one.
        evidence=[_evidence(s) for s in sources or [_own(screening, screening.revision)]],
        record_evidence=bool(sources),
        content=content,
        series_instance_uid=dicom_uid(screening, "sr"),
        series_number=SERIES_NUMBER,
        series_description="ocuscreen report",
        sop_instance_uid=_own(screening, screening.revision).sop_instance_uid,
        instance_number=screening.revision,
        is_complete=True,
        is_final=screening.is_final or screening.status == Status.WITHDRAWN,
        previous_versions=[_evidence(_own(screening, n)) for n in screening.replaces] or None,
        **EQUIPMENT,  # type: ignore[arg-type]
    )
    report.ContentSequence[-1].ContentSequence = [group[0] for group in made]
    if screening.status in (Status.CORRECTED, Status.WITHDRAWN):
        report.CompletionFlagDescription = screening.status.upper()
    scheme = Dataset()
    scheme.CodingSchemeDesignator, scheme.CodingSchemeName = PRIVATE_SCHEME, "ocuscreen's own codes"
    report.CodingSchemeIdentificationSequence = [scheme]
    stamp(report, screening, source)
    return report


def _said(screening: Screening) -> list[Group]:
    if screening.status != Status.WITHDRAWN:
        return groups(screening)
    status = Observation(Code.private("report_status"), Code.private(screening.status))
    return [Group("0", "Screening", [status, Observation(COMMENT, RETRACTION)])]


def _own(screening: Screening, revision: int) -> DicomSource:
    return DicomSource(
        study_uid=study_uid(screening),
        series_uid=dicom_uid(screening, "sr"),
        sop_class_uid=uid.ComprehensiveSRStorage,
        sop_instance_uid=dicom_uid(screening, "sr", revision),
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


def _group(screening: Screening, group: Group) -> sr.MeasurementsAndQualitativeEvaluations:
    said = [(_concept(each.name), each.value) for each in group.observations]
    source = cited(screening, group.image) if group.image else None
    site = sr.FindingSite(codes.SCT.Eye, LATERALITY[group.eye] if group.eye else None)
    template = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(
            uid=dicom_uid(screening, "group", group.key), identifier=f"{group.key} {group.title}"
        ),
        finding_sites=[site] if group.eye or group.image else None,
        source_images=(
            [sr.SourceImageForMeasurementGroup(source.sop_class_uid, source.sop_instance_uid)]
            if source
            else None
        ),
        measurements=[
            sr.Measurement(name, value, codes.UCUM.NoUnits)
            for name, value in said
            if isinstance(value, float)
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(name, _concept(value))
            for name, value in said
            if isinstance(value, Code)
        ],
    )
    # TID 1501 allows evaluations in words, for which highdicom has no argument.
    template[0].ContentSequence.extend(
        sr.TextContentItem(name, value, sr.RelationshipTypeValues.CONTAINS)
        for name, value in said
        if isinstance(value, str)
    )
    return template
