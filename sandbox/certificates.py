"""The certificate with which the proxy stands in for a site, to read the handshake of a `wss:` socket."""

import datetime
import ipaddress
import secrets
import ssl
import tempfile
from collections.abc import Sequence

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def stand_in_for(hosts: Sequence[str]) -> tuple[bytes, ssl.SSLContext]:
    """A new CA, whose key is forgotten at once, and a server's settings with its one certificate."""
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.datetime.now(datetime.UTC)

    def signed(
        name: str, subject: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType
    ) -> x509.Certificate:
        return (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string("CN=Sayso sandbox"))
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .public_key(subject.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=1))
            .not_valid_after(now + datetime.timedelta(days=30))
            .add_extension(extension, critical=True)
            .sign(signer, hashes.SHA256())
        )

    authority = signed("Sayso sandbox", signer, x509.BasicConstraints(ca=True, path_length=0))
    own = signed("WebSockets", key, x509.SubjectAlternativeName(map(_name, hosts)))
    context, password = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), secrets.token_hex().encode()
    # `ssl` takes a key only from a file.
    with tempfile.NamedTemporaryFile() as file:
        pem, locked = serialization.Encoding.PEM, serialization.BestAvailableEncryption(password)
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked) + own.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return authority.public_bytes(serialization.Encoding.DER), context


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
