"""A report's TID 1501 measurement groups, already encoded in Explicit VR Little Endian.

They are nearly all of an SR, and as highdicom's objects they cost more to make and to write than
the networks take over both eyes. A test holds them to highdicom's, byte for byte.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache

from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import ItemTag, Tag
from pydicom.valuerep import format_number_as_ds

from ocuscreen.domain.findings import Code
from ocuscreen.domain.results import Screening
from ocuscreen.reports.identifiers import dicom_uid
from ocuscreen.reports.observations import EYE, LATERALITY, SIDES, ObservationGroup
from ocuscreen.reports.study import referenced_source

MEASUREMENT_GROUP = Code("125007", "DCM", "Measurement Group")
TRACKING_IDENTIFIER = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
SOURCE = Code("121112", "DCM", "Source of Measurement")
NO_UNITS = Code("1", "UCUM", "no units")
CONTAINS, CONTEXT, MODIFIER = "CONTAINS", "HAS OBS CONTEXT", "HAS CONCEPT MOD"
LONGEST_CODE_VALUE = 16
"""A longer one goes in Long Code Value (PS3.3 section 8.1)."""


def content_sequence(screening: Screening, groups: Sequence[ObservationGroup]) -> RawDataElement:
    """Encodes the groups, for a data set that was read as Explicit VR Little Endian, in UTF-8."""
    items = (
        _content(
            CONTAINS,
            "CONTAINER",
            MEASUREMENT_GROUP,
            ContinuityOfContent="CONTINUOUS",
            ContentTemplateSequence=_item(MappingResource="DCMR", TemplateIdentifier="1501"),
            ContentSequence=b"".join(_contents(screening, group)),
        )
        for group in groups
    )
    return _element("ContentSequence", b"".join(items))


def _contents(screening: Screening, group: ObservationGroup) -> Iterator[bytes]:
    yield _content(CONTEXT, "TEXT", TRACKING_IDENTIFIER, TextValue=f"{group.key} {group.title}")
    yield _content(CONTEXT, "UIDREF", TRACKING_UID, UID=dicom_uid(screening, "group", group.key))
    if group.eye:
        side = _coded(MODIFIER, LATERALITY, SIDES[group.eye])
        yield _coded(MODIFIER, FINDING_SITE, EYE, ContentSequence=side)
    elif group.image:
        yield _coded(MODIFIER, FINDING_SITE, EYE)
    pairs = [(each.name, each.value) for each in group.observations]
    yield from (_number(name, value) for name, value in pairs if isinstance(value, float))
    yield from (_coded(CONTAINS, name, value) for name, value in pairs if isinstance(value, Code))
    if group.image and (source := referenced_source(screening, group.image)):
        reference = _item(
            ReferencedSOPClassUID=source.sop_class_uid,
            ReferencedSOPInstanceUID=source.sop_instance_uid,
        )
        yield _content(CONTAINS, "IMAGE", SOURCE, ReferencedSOPSequence=reference)
    for name, value in pairs:
        if isinstance(value, str):
            yield _content(CONTAINS, "TEXT", name, TextValue=value)


def _number(name: Code, value: float) -> bytes:
    measured = _item(
        MeasurementUnitsCodeSequence=_code(NO_UNITS),
        FloatingPointValue=struct.pack("<d", value),
        NumericValue=format_number_as_ds(float(value)),
    )
    return _content(CONTAINS, "NUM", name, MeasuredValueSequence=measured)


@cache
def _coded(relationship: str, name: Code, value: Code, **more: bytes) -> bytes:
    return _content(relationship, "CODE", name, ConceptCodeSequence=_code(value), **more)


def _content(relationship: str, kind: str, name: Code, **values: str | bytes) -> bytes:
    return _item(
        RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=_code(name), **values
    )


@cache
def _code(code: Code) -> bytes:
    keyword = "LongCodeValue" if len(code.value) > LONGEST_CODE_VALUE else "CodeValue"
    return _item(
        **{keyword: code.value}, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning
    )


def _item(**values: str | bytes) -> bytes:
    """Encodes one item of a sequence, whose value is its items, joined (PS3.5 section 7.5)."""
    stream = DicomBytesIO()
    stream.is_little_endian, stream.is_implicit_VR = True, False
    for element in sorted(map(_element, values, values.values())):
        write_data_element(stream, element)
    return struct.pack("<2HI", ItemTag.group, ItemTag.element, stream.tell()) + stream.getvalue()


def _element(keyword: str, value: str | bytes) -> RawDataElement:
    tag = Tag(keyword)
    kind = dictionary_VR(tag)
    encoded = value.encode(errors="replace") if isinstance(value, str) else value
    encoded += (b"\0" if kind == "UI" else b" ") * (len(encoded) % 2)  # PS3.5 section 6.2
    return RawDataElement(tag, kind, len(encoded), encoded, 0, False, True)
