"""TLS for the listeners and for the connections to destinations."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from ocuscreen.domain.errors import InvalidSettings
from ocuscreen.settings import Settings


def listening(settings: Settings, *, asks_certificate: bool = False) -> ssl.SSLContext | None:
    """The listeners' context, or None without a certificate. It allows TLS 1.2 and later."""
    if not settings.tls_cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    _present_certificate(context, settings)
    if asks_certificate and settings.tls_client_ca:
        with _blaming("TLS_CLIENT_CA"):
            context.load_verify_locations(settings.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def connecting(settings: Settings) -> ssl.SSLContext:
    """A context that checks a destination's certificate and name, and offers ours if asked."""
    with _blaming("TLS_CA"):
        context = ssl.create_default_context(cafile=settings.tls_ca)
    _present_certificate(context, settings)
    return context


def _present_certificate(context: ssl.SSLContext, settings: Settings) -> None:
    if settings.tls_cert:
        with _blaming("TLS_CERT and OCUSCREEN_TLS_KEY"):
            # With no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidSettings(
            f"OCUSCREEN_{setting}: give PEM files, with any key unencrypted and matching its "
            f"certificate ({error})"
        ) from error
