"""A deployment's certificate authority: it issues certificates, remembers them, and revokes them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from pydantic import BaseModel

from deploy.files import SECRET, write
from shared.errors import InputError

# A Pi has no clock battery, and may wake in 1970 with no way to learn the time. Nothing here is ever
# "not yet valid". Nor do the authority and its revocation list run out, which would shut out every
# gateway on the same day.
ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)
FOREVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280's "no well-defined expiration"


class Issued(BaseModel):
    name: str
    serial: str  # hexadecimal
    hosts: tuple[str, ...] = ()  # a server's
    expires: datetime
    revoked: datetime | None = None


class Ledger(BaseModel):
    version: Literal[1] = 1
    issued: list[Issued] = []


class Authority:
    def __init__(self, folder: Path) -> None:
        self._ledger_file = folder / "ledger.json"
        try:
            key = load_pem_private_key((folder / "ca.key").read_bytes(), password=None)
            self._certificate = x509.load_pem_x509_certificate((folder / "ca.crt").read_bytes())
            self._ledger = Ledger.model_validate_json(self._ledger_file.read_bytes())
        except (OSError, ValueError, TypeError):
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise InputError(
                f"{folder} lacks a sound ca.key, ca.crt or ledger.json: restore it from your backup,"
                " or deploy into a new folder and install every machine anew"
            )
        self._key = key

    @staticmethod
    def create(folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        key = ec.generate_private_key(ec.SECP256R1())
        name = _name(f"Lamella authority {x509.random_serial_number() % 16**8:08x}")
        certificate = (
            _draft(name, key, FOREVER)
            .issuer_name(name)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_usage(authority=True), critical=True)
            .sign(key, SHA256())
        )
        _save(folder / "ca", key, certificate)
        write(folder / "ledger.json", Ledger().model_dump_json())

    @property
    def certificate(self) -> bytes:
        return self._certificate.public_bytes(Encoding.PEM)

    def latest(self, name: str) -> Issued | None:
        return next((issued for issued in reversed(self._ledger.issued) if issued.name == name), None)

    def is_in_place(self, name: str, stem: Path, hosts: Sequence[str] = ()) -> bool:
        """Whether STEM.crt is the latest certificate of this name, for these hosts, and STEM.key its key."""
        try:
            certificate = x509.load_pem_x509_certificate(stem.with_suffix(".crt").read_bytes())
            key = load_pem_private_key(stem.with_suffix(".key").read_bytes(), password=None)
        except (OSError, ValueError):
            return False
        latest = self.latest(name)
        return (
            latest is not None
            and (int(latest.serial, 16), latest.hosts) == (certificate.serial_number, tuple(hosts))
            and key.public_key() == certificate.public_key()
        )

    def issue(self, name: str, stem: Path, days: int, hosts: Sequence[str] = ()) -> None:
        """Write a new STEM.key and STEM.crt: a server's if it has hosts, else a client's, and never both."""
        key = ec.generate_private_key(ec.SECP256R1())
        expires = datetime.now(UTC).replace(microsecond=0) + timedelta(days=days)
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = (
            _draft(_name(name), key, expires)
            .issuer_name(self._certificate.subject)
            .add_extension(self._identifier(), critical=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_usage(authority=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        )
        if hosts:
            draft = draft.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
        certificate = draft.sign(self._key, SHA256())
        serial = f"{certificate.serial_number:x}"
        self._ledger.issued.append(Issued(name=name, serial=serial, hosts=tuple(hosts), expires=expires))
        self._remember()  # first, so that no certificate can exist that could not be revoked
        _save(stem, key, certificate)

    def revoke(self, name: str) -> None:
        """Every certificate ever issued to this name."""
        for issued in self._ledger.issued:
            if issued.name == name:
                issued.revoked = issued.revoked or datetime.now(UTC)
        self._remember()

    def write_revocations(self, path: Path) -> None:
        """A list that still holds is left alone: signed anew, it would pass for a change."""
        wanted = {int(issued.serial, 16) for issued in self._ledger.issued if issued.revoked}
        with suppress(OSError, ValueError):
            present = x509.load_pem_x509_crl(path.read_bytes())
            if (
                present.is_signature_valid(self._key.public_key())
                and {e.serial_number for e in present} == wanted
            ):
                return
        write(path, self._revocation_list())

    def _revocation_list(self) -> bytes:
        revoked = [
            x509.RevokedCertificateBuilder(
                int(issued.serial, 16), issued.revoked.replace(tzinfo=None)
            ).build()
            for issued in self._ledger.issued
            if issued.revoked
        ]
        return (
            x509.CertificateRevocationListBuilder(revoked_certificates=revoked)
            .issuer_name(self._certificate.subject)
            .last_update(ALWAYS)
            .next_update(FOREVER)
            .add_extension(self._identifier(), critical=False)
            .add_extension(x509.CRLNumber(len(revoked)), critical=False)
            .sign(self._key, SHA256())
            .public_bytes(Encoding.PEM)
        )

    def _identifier(self) -> x509.AuthorityKeyIdentifier:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())

    def _remember(self) -> None:
        write(self._ledger_file, self._ledger.model_dump_json(indent=2, exclude_none=True))


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey, expires: datetime) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(ALWAYS)
        .not_valid_after(expires)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _usage(*, authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not authority,
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _save(stem: Path, key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> None:
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write(stem.with_suffix(".key"), private, SECRET)
    write(stem.with_suffix(".crt"), certificate.public_bytes(Encoding.PEM))
