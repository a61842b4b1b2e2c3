"""The public tables of measurements, which lie beside the manifest."""

from tests.outside import MANIFEST, public_rows


def public_tables():
    if not MANIFEST.exists():
        public_rows()  # skips, or fails where no skip is allowed
    return MANIFEST.parent / "tables"
