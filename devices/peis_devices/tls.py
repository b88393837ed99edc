"""TLS to a server in the home, whose certificate may well come from a home-made authority."""

import ssl
from pathlib import Path

from msgspec import Struct

import peis


class Tls(Struct, forbid_unknown_fields=True):
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None


def client_context(ca: Path | None = None, cert: Path | None = None, key: Path | None = None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        files = " and ".join(str(each) for each in (ca, cert, key) if each)
        raise peis.Invalid(f"cannot use {files}: {error}") from None
    # From 3.13, Python demands extensions that the usual recipes for a home-made authority leave out.
    # The chain, the dates and the host's name are checked all the same.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def lacks_tls(error: BaseException | None) -> bool:
    """Tell whether a handshake failed as it does on a port that speaks plain text."""
    is_plain = getattr(error, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
    return is_plain or isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError)  # the latter on Python 3.11.2
