"""Teaches schemathesis to send a STOW-RS body."""

import schemathesis

KIND = 'multipart/related; type="application/dicom"; boundary=part'


@schemathesis.serializer("multipart/related")
def as_one_part(_context, value):
    content = value if isinstance(value, bytes) else getattr(value, "data", repr(value).encode())
    return b"--part\r\n\r\n" + bytes(128) + b"DICM" + content + b"\r\n--part--"


@schemathesis.hook
def before_call(_context, case, _options):
    if case.media_type == "multipart/related":
        case.headers["Content-Type"] = KIND
