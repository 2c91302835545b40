"""A deployment's folder: what its owner keeps, and one folder to copy to each machine."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import RootModel, ValidationError

from deploy import mosquitto
from deploy.authority import Authority
from deploy.files import PLAIN, PROGRAM, SECRET, write
from deploy.plan import BROKER, HUB, Plan, reader_name
from deploy.processes import LOOPBACK
from deploy.templates import HUB_TEMPLATE, quoted, sources_template
from deploy.wheel import own_wheel
from shared.errors import InputError
from shared.model.bundle import MANIFEST, Bundle
from shared.service.settings_files import read_settings

PLAN = "deployment.json"
PAGE = "page"  # the certificate that the hub shows to browsers
OWNERS_CHOICE = {"version", "store"}  # settings that the owner's file may take over


def read_plan(folder: Path) -> Plan | None:
    """None for a folder where a deployment can begin."""
    if (folder / PLAN).exists():
        try:
            return Plan.model_validate_json((folder / PLAN).read_bytes())
        except ValidationError:
            raise InputError(
                f"{folder / PLAN} is damaged or from a newer Lamella: restore your backup, or upgrade"
            ) from None
    if folder.exists() and any(p.name != "settings" and not p.name.startswith(".") for p in folder.iterdir()):
        raise InputError(f"{folder} holds other things, and no {PLAN}: name a new folder")
    return None


def hub_model(folder: Path, structure: str) -> Path:
    return folder / "hub" / "models" / structure


class Deployment:
    def __init__(self, folder: Path, plan: Plan, bundles: Mapping[str, Bundle]) -> None:
        self.folder, self.plan, self.bundles = folder, plan, bundles
        self.notes: list[str] = []
        self._written = dict(plan.written)
        # Where each name's key and certificate go, without their suffixes.
        self.stems = {HUB: folder / "hub" / "hub", BROKER: folder / "hub" / "broker" / "broker"}
        self.stems |= {name: folder / "gateways" / name / "gateway" for name in plan.gateways}
        self.stems |= {reader_name(name): folder / "readers" / name / "reader" for name in plan.readers}

    def certify_page(self) -> None:
        """For a page that other machines reach, and for which the owner has arranged no TLS."""
        self.stems[PAGE] = self.folder / "hub" / PAGE

    def own_file(self, name: str) -> Path:
        """The owner's part of the hub's or a gateway's settings."""
        return self.folder / "settings" / f"{name}.toml"

    def settings(self, name: str) -> str:
        """The text of hub.toml or of a gateway.toml: what is settled here, and then the owner's part."""
        if name == HUB:
            url = f"mqtts://{LOOPBACK}:{self.plan.local_port}"
            settled = {"models": "/var/lib/lamella-hub/models", "store": "/var/lib/lamella-hub/lamella.db"}
        else:
            url = self.plan.url
            settled = {
                "name": self.plan.gateways[name][1],
                "model": "model",
                "state": "/var/lib/lamella-gateway",
            }
        role = self.stems[name].name
        broker = {"url": url, "ca": "ca.crt", "cert": f"{role}.crt", "key": f"{role}.key"}
        values = {"version": "1", **{key: quoted(value) for key, value in settled.items()}}
        values["broker"] = "{" + ", ".join(f"{key} = {quoted(value)}" for key, value in broker.items()) + "}"

        file = self.own_file(name)
        own = read_settings(RootModel[dict[str, Any]], file).root if file.exists() else {}
        if taken := sorted(own.keys() & values.keys() - OWNERS_CHOICE):
            raise InputError(f"{file} sets {taken[0]}, which `lamella deploy` settles itself: take it out")
        text = file.read_text("utf-8-sig") if own else ""
        if name == HUB and PAGE in self.stems:
            document: Any = tomlkit.parse(text)
            document["web"].update(cert=f"{PAGE}.crt", key=f"{PAGE}.key")
            text = tomlkit.dumps(document)
        return (
            f"# Written by `lamella deploy`. To change it, edit settings/{file.name} and run that again.\n"
            + "".join(f"{key} = {value}\n" for key, value in values.items() if key not in own)
            + (f"\n{text}" if own else "")
        )

    @cached_property
    def authority(self) -> Authority:
        folder = self.folder / "authority"
        if not (self.folder / PLAN).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            write(self.folder / ".gitignore", "# This folder holds private keys.\n*\n")
            Authority.create(folder)
            write(self.folder / PLAN, self.plan.model_copy(update={"structures": {}}).model_dump_json())
        return Authority(folder)

    def is_revoked(self, name: str) -> bool:
        latest = self.authority.latest(name)
        return bool(latest and latest.revoked)

    def fingerprint(self, name: str) -> str:
        """Of all that a party's folder holds. The broker's lies within the hub's, but counts by itself."""
        folder, digest = self.stems[name].parent, hashlib.sha256()
        for path in sorted(folder.rglob("*")):
            if not path.is_file() or (name == HUB and path.is_relative_to(self.stems[BROKER].parent)):
                continue
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def write(self, revoke: set[str], renew: set[str]) -> None:
        """Bring every folder up to date. Keys and certificates that are in order stay as they are."""
        for name in revoke:
            self.authority.revoke(name)
        for name, stem in self.stems.items():
            self._certify(name, stem, name in renew)
        self._write_hub()
        for name in self.plan.gateways:
            self._write_gateway(name)
        plan = self.plan.model_copy(update={"written": self._written})
        write(self.folder / PLAN, plan.model_dump_json(indent=2))

    def _certify(self, name: str, stem: Path, renew: bool) -> None:
        hosts = list(dict.fromkeys([*self.plan.hosts, LOOPBACK])) if name in (BROKER, PAGE) else []
        if self.is_revoked(name) and not renew:
            for suffix in (".key", ".crt"):
                stem.with_suffix(suffix).unlink(missing_ok=True)
        elif renew or not self.authority.is_in_place(name, stem, hosts):
            self.authority.issue(name, stem, self.plan.days, hosts)
        self._put(stem.with_name("ca.crt"), self.authority.certificate)

    def _write_hub(self) -> None:
        folder = self.folder / "hub"
        self._offer(HUB, HUB_TEMPLATE)
        self._write_installer(folder, "hub", HUB)
        self._put(folder / "lamella-broker.service", _field("lamella-broker.service", "hardening.conf"))
        revoked = [name for name in self.stems if self.is_revoked(name)]
        self._put(folder / "broker" / "mosquitto.conf", mosquitto.settings(self.plan).encode())
        self._put(folder / "broker" / "acl", mosquitto.acl(self.plan, revoked).encode(), SECRET)
        self.authority.write_revocations(folder / "broker" / "revoked.crl")
        for structure, bundle in self.bundles.items():
            self._copy_model(bundle, hub_model(self.folder, structure))

    def _write_gateway(self, name: str) -> None:
        structure, gateway = self.plan.gateways[name]
        folder, bundle = self.stems[name].parent, self.bundles[structure]
        self._offer(name, sources_template(bundle.site, gateway))
        self._write_installer(folder, "gateway", name)
        self._put(folder / "90-lamella.rules", _field("90-lamella.rules"))
        packed = bundle.pack(gateway)
        shutil.rmtree(folder / "model", ignore_errors=True)
        Bundle.unpack(packed, folder / "model")

    def _write_installer(self, folder: Path, role: str, name: str) -> None:
        self._put(folder / f"{role}.toml", self.settings(name).encode(), SECRET)  # it may hold passwords
        self._put(folder / "constraints.txt", _field("constraints.txt"))
        self._put(folder / "install.sh", _field("common.sh", f"{role}.sh"), PROGRAM)
        self._put(folder / f"lamella-{role}.service", _field(f"lamella-{role}.service", "hardening.conf"))
        for earlier in folder.glob("lamella-*.whl"):
            earlier.unlink()
        write(folder / self._wheel[0], self._wheel[1])

    @cached_property
    def _wheel(self) -> tuple[str, bytes]:
        return own_wheel()

    def _offer(self, name: str, template: str) -> None:
        if not self.own_file(name).exists():
            write(self.own_file(name), template, SECRET)

    def _copy_model(self, bundle: Bundle, target: Path) -> None:
        manifest = (bundle.path / MANIFEST).read_bytes()
        if (target / MANIFEST).exists() and (target / MANIFEST).read_bytes() == manifest:
            try:
                Bundle.open(target)
                return
            except InputError:
                pass  # the copy is damaged, so it is made anew
        draft = self.folder / ".model"
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(bundle.path / "revisions", draft / "revisions")
        write(draft / MANIFEST, manifest)
        if target.exists():
            self._keep(target, "is replaced")
        target.parent.mkdir(exist_ok=True)
        draft.rename(target)

    def _put(self, path: Path, content: bytes, mode: int = PLAIN) -> None:
        key = path.relative_to(self.folder).as_posix()
        present = path.read_bytes() if path.exists() else None
        if present is not None and present != content and _digest(present) != self._written.get(key):
            self._keep(path, "was edited, and is written anew")
        if present != content or path.stat().st_mode & 0o777 != mode:
            write(path, content, mode)
        self._written[key] = _digest(content)

    def _keep(self, path: Path, why: str) -> None:
        (self.folder / "replaced").mkdir(exist_ok=True)
        kept = Path(tempfile.mkdtemp(dir=self.folder / "replaced", prefix=f"{path.parent.name}-")) / path.name
        path.rename(kept)
        self.notes.append(f"{path} {why}. What it held is in {kept}.")


def _field(*names: str) -> bytes:
    return b"".join((resources.files("deploy") / "field" / name).read_bytes() for name in names)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
