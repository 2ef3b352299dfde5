"""A certificate authority that lasts for one job, so that the proxy can see what is asked of a registry."""

import ipaddress
import os
import shlex
import ssl
import tempfile
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs12
from cryptography.x509.oid import ExtendedKeyUsageOID

from review.sandbox.mirrors import CERTIFICATE_VARIABLES

_BUNDLE, _JAVA_STORE = "authorities.pem", "authorities.p12"
_BUNDLE_VARIABLES = (*CERTIFICATE_VARIABLES, "CURL_CA_BUNDLE", "DENO_CERT", "npm_config_cafile")
_AUTHORITY = x509.Name.from_rfc4514_string("CN=Cupper sandbox")
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, False, False, False)


def operators_trust() -> ssl.SSLContext:
    """For checking the real hosts: the system's authorities, and any that an installer is given."""
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # installers take company CAs that this would reject
    files = {os.environ.get(name) for name in CERTIFICATE_VARIABLES} - {ssl.get_default_verify_paths().cafile}
    for file in filter(None, files if context.cert_store_stats()["x509"] else {*files, certifi.where()}):
        with suppress(OSError):
            context.load_verify_locations(file)
    return context


class JobAuthority:
    """Its key signs one certificate, for all of `hosts`, and is then dropped."""

    def __init__(self, hosts: Iterable[str]) -> None:
        own_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self._certificate = (
            _unsigned(_AUTHORITY, own_key, own_key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
            .sign(own_key, SHA256())
        )
        server = (
            _unsigned(x509.Name.from_rfc4514_string("CN=Cupper proxy"), server_key, own_key)
            .add_extension(x509.SubjectAlternativeName(map(_name, {"localhost", *hosts})), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(own_key, SHA256())
        )
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(prefix="cupper-", buffering=0) as file:  # ssl reads only files
            file.write(server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
            file.write(server.public_bytes(Encoding.PEM))
            self.server_context.load_cert_chain(file.name)

    def files(self, with_real_authorities: bool) -> dict[str, bytes]:
        """The real ones are needed only for a host that is reached through a tunnel."""
        certificates = [self._certificate]
        with warnings.catch_warnings(action="ignore"):  # about old roots' serial numbers
            for real in operators_trust().get_ca_certs(binary_form=True) if with_real_authorities else ():
                with suppress(ValueError):
                    certificates.append(x509.load_der_x509_certificate(real))
        entries = [pkcs12.PKCS12Certificate(each, b"%d" % number) for number, each in enumerate(certificates)]
        return {
            _BUNDLE: b"".join(each.public_bytes(Encoding.PEM) for each in certificates),
            _JAVA_STORE: pkcs12.serialize_java_truststore(entries, NoEncryption()),
        }


def trust_script(folder: Path) -> str:
    """Shell that points every installer at an authority's `files` in this folder."""
    exports = [f"{name}={shlex.quote(str(folder / _BUNDLE))}" for name in _BUNDLE_VARIABLES]
    java = shlex.quote(f" -Djavax.net.ssl.trustStore={folder / _JAVA_STORE}")
    return f'export {" ".join(exports)} JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS"{java}'


def _unsigned(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .issuer_name(_AUTHORITY)
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=7))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
