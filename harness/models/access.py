"""What a gateway asks for besides a key: headers and a client certificate."""

import os
import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import InputError
from harness.text.keys import with_variables

Headers = str | Sequence[str] | Mapping[str, str]
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")


@dataclass(frozen=True, repr=False)
class Access:
    headers: dict[str, str] = field(default_factory=dict)  # by their names in lower case
    secrets: list[str] = field(default_factory=list)
    certificate: Path | None = None

    @classmethod
    def of(cls, header: Headers | None, client_cert: str | os.PathLike[str] | None) -> "Access":
        access = cls(certificate=Path(client_cert).expanduser() if client_cert else None)
        for line in header_lines(header):
            name, _, written = (part.strip() for part in line.partition("="))
            if not (_HEADER_NAME.fullmatch(name) and written):  # not echoed, as any part could be the secret
                raise InputError("Write a header as NAME=VALUE, such as --header 'X-Key=${MY_KEY}'.")
            value, variables = with_variables(written)
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"The header {name} holds a line break, or a character that is not ASCII.")
            if name.lower() in access.headers:
                raise InputError(f"The header {name} is given twice.")
            access.headers[name.lower()] = value
            access.secrets.extend([value, value.split()[-1], *variables])
        if client_cert:
            access.tls()  # so that a bad file is refused before any call
        return access

    def tls(self) -> ssl.SSLContext:
        """The system's roots, a bank's own among them, and the client's certificate."""
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.certificate:
            key = self.certificate.with_suffix(".key")
            password = os.environ.get("DRIFTLAB_CLIENT_CERT_PASSWORD", "")  # with None, OpenSSL would prompt
            try:
                context.load_cert_chain(self.certificate, key if key.is_file() else None, password)
            except OSError as error:
                raise InputError(
                    f"{self.certificate} cannot serve as a client certificate: {error.strerror}. It must be PEM, with "
                    f"its key in the same file or in {key.name}, and any password in DRIFTLAB_CLIENT_CERT_PASSWORD."
                ) from None
        return context


NO_ACCESS = Access()


def header_lines(header: Headers | None) -> Sequence[str]:
    if isinstance(header, Mapping):
        return [f"{name}={value or ''}" for name, value in header.items()]
    return [header] if isinstance(header, str) else [str(line) for line in header or ()]
