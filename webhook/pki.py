"""Making and checking certificates."""

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

AUTHORITY_LIFE = timedelta(days=3650)
# The API server's clock may be behind ours.
_BACKDATED = timedelta(hours=1)
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Pair:
    """A certificate chain, leaf first, and the key that belongs to it."""

    chain: tuple[x509.Certificate, ...]
    key_pem: bytes = field(repr=False)

    @classmethod
    def load(cls, chain_pem: bytes, key_pem: bytes) -> Self | None:
        """None unless both parse and match."""
        chain = certificates_in(chain_pem)
        try:
            key = serialization.load_pem_private_key(key_pem, None, unsafe_skip_rsa_key_validation=True)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            return None
        return cls(tuple(chain), key_pem) if chain and chain[0].public_key() == key.public_key() else None

    @property
    def certificate(self) -> x509.Certificate:
        return self.chain[0]

    @property
    def issued(self) -> datetime:
        return self.certificate.not_valid_before_utc + _BACKDATED

    @property
    def can_issue(self) -> bool:
        return isinstance(self.certificate.public_key(), ec.EllipticCurvePublicKey)

    def is_due(self, now: datetime) -> bool:
        """At two thirds of its life, which leaves a third to notice that renewal is failing."""
        return now >= self.issued + (self.certificate.not_valid_after_utc - self.issued) * 2 / 3

    def verifies(self, roots: Sequence[x509.Certificate], hosts: Iterable[str], now: datetime) -> bool:
        """As the API server would judge it."""
        for index, certificate in enumerate(self.chain):
            if not _is_valid(certificate, now):
                return False
            if any(
                _is_valid(root, now) and (root == certificate or _signed(certificate, root)) for root in roots
            ):
                return all(_names_host(self.certificate, host) for host in hosts)
            if not any(_signed(certificate, issuer) for issuer in self.chain[index + 1 : index + 2]):
                return False
        return False


def certificates_in(pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except ValueError:
        return []


def to_pem(certificates: Iterable[x509.Certificate]) -> bytes:
    return b"".join(certificate.public_bytes(_PEM) for certificate in certificates)


def new_authority(now: datetime) -> Pair:
    usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    constraints = x509.BasicConstraints(ca=True, path_length=0)
    # During a change of authority a bundle holds two, and some clients tell them apart by name alone.
    name = f"varroa-webhook CA {x509.random_serial_number() % 10**8}"
    return _issue(name, None, now, AUTHORITY_LIFE, [(constraints, True), (usage, True)])


def new_leaf(authority: Pair, hosts: Iterable[str], now: datetime, life: timedelta) -> Pair:
    extensions: list[tuple[x509.ExtensionType, bool]] = [
        (x509.SubjectAlternativeName([_general_name(host) for host in sorted(hosts)]), False),
        (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False),
        (x509.BasicConstraints(ca=False, path_length=None), True),
    ]
    return _issue("varroa-webhook", authority, now, life, extensions)


def _issue(
    name: str,
    issuer: Pair | None,
    now: datetime,
    life: timedelta,
    extensions: list[tuple[x509.ExtensionType, bool]],
) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    signer = serialization.load_pem_private_key(issuer.key_pem, None) if issuer else key
    if not isinstance(signer, ec.EllipticCurvePrivateKey):
        raise ValueError("the authority's key is not an elliptic curve key")
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer_name=issuer.certificate.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=(now - _BACKDATED).replace(tzinfo=None),
        not_valid_after=(now + life).replace(tzinfo=None),
    )
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    builder = builder.add_extension(
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
    )
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    key_pem = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair((builder.sign(signer, hashes.SHA256()),), key_pem)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _is_valid(certificate: x509.Certificate, now: datetime) -> bool:
    return certificate.not_valid_before_utc <= now < certificate.not_valid_after_utc


def _signed(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _names_host(certificate: x509.Certificate, host: str) -> bool:
    try:
        listed = list(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
    except x509.ExtensionNotFound:
        return False
    return _general_name(host) in listed or x509.DNSName(f"*.{host.partition('.')[2]}") in listed
