"""From model bundles to a folder for the hub and one for each gateway."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from deploy.deployment import Deployment, hub_model, read_plan
from deploy.plan import BROKER, HUB, Plan
from edge_node.settings import GatewaySettings
from edge_node.sources import check_sources
from fusion_center.settings import HubSettings
from fusion_center.training.migration import upgraded
from lamella.workflows.password import hash_passwords
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol.link import is_loopback
from shared.service.settings_files import settings_from

RENEW_WITHIN = timedelta(days=90)


@dataclass(frozen=True)
class Party:
    """The hub, its broker, a gateway or a reader."""

    name: str
    folder: str
    state: str  # "ready", "no sources", "expired" or "revoked"
    expires: str | None  # its certificate's last day
    changed: bool = True  # whether this run changed its folder, which then has to be installed again


@dataclass(frozen=True)
class Deployed:
    broker: str
    parties: tuple[Party, ...]
    notes: tuple[str, ...]


def deploy(
    out: Path,
    models: Sequence[Path] = (),
    hosts: Sequence[str] = (),
    *,
    port: int | None = None,
    days: int | None = None,
    readers: Sequence[str] = (),
    renew: Sequence[str] = (),
    revoke: Sequence[str] = (),
) -> Deployed:
    """Begin a deployment in the folder `out`, or bring it up to date. Whatever is not given stays as it was.

    `models` are the structures' model folders. Gateways reach the broker at `hosts` and `port`. Certificates
    last `days`, and `readers` are other systems that may read the states. `renew` and `revoke` name parties;
    "all" renews every one that is not revoked. Nothing is written unless all the settings are sound.

        deploy(Path("field"), [Path("model")], ["hub.example"])
    """
    before = read_plan(out)
    if before is None and not (models and hosts):
        raise InputError(f"{out} holds no deployment yet: give --model DIR, and the hub's name as --host")
    bundles = _open_bundles(out, models, before)
    given: dict[str, object] = {"hosts": hosts or None, "port": port, "days": days}
    fields = dict(before or {}) | {name: value for name, value in given.items() if value is not None}
    fields["structures"] = {name: bundle.manifest.gateways for name, bundle in bundles.items()}
    fields["readers"] = list(dict.fromkeys([*(before.readers if before else ()), *readers]))
    plan = settings_from(Plan, fields, "the options")
    deployment = Deployment(out, plan, bundles)

    own = deployment.own_file(HUB)
    web = settings_from(HubSettings, tomllib.loads(deployment.settings(HUB)), str(own)).web
    if web.unencrypted:
        deployment.certify_page()
    unfed = {name: _check_gateway(deployment, name) for name in plan.gateways}
    revoked = {_find(deployment, name) for name in revoke}
    renewed = {_find(deployment, name) for name in renew if name != "all"}
    if "all" in renew:
        renewed |= {name for name in deployment.stems if not deployment.is_revoked(name)} - revoked
    if needed := sorted(revoked & {HUB, BROKER} - renewed):
        raise InputError(f"nothing works without the {needed[0]}: add --renew {needed[0]}")

    if web.users and (plain := hash_passwords(own)):
        deployment.notes.append(f"In {own}, the passwords of {', '.join(plain)} are now hashed.")

    # A gateway that has left its structure has no more business at the broker.
    departed = before.gateways.keys() - plan.gateways.keys() if before else set()
    earlier = {name: deployment.fingerprint(name) for name in deployment.stems}
    deployment.write(revoked | departed, renewed)

    notes = [*deployment.notes, *(f"{name} has left its model, and is revoked." for name in sorted(departed))]
    notes += [f"No source feeds {', '.join(names)} of {name}." for name, names in unfed.items() if names]
    if is_loopback(plan.hosts[0]):
        notes.append(f"Only gateways on the hub's own machine can reach {plan.hosts[0]}.")
    parties = [_party(deployment, name, unfed.get(name, ()) is None, notes) for name in deployment.stems]
    parties = [replace(p, changed=deployment.fingerprint(p.name) != earlier[p.name]) for p in parties]
    return Deployed(plan.url, tuple(parties), tuple(notes))


def _open_bundles(out: Path, models: Sequence[Path], before: Plan | None) -> dict[str, Bundle]:
    given: dict[str, Bundle] = {}
    for path in models:
        bundle = upgraded(Bundle.open(path))
        name = bundle.manifest.name
        if bundle.manifest.only:
            raise InputError(f"{path} is one gateway's part of a model: give what `lamella train` wrote")
        if name in given:
            raise InputError(f"{given[name].path} and {path} are both named {name}: rename one site")
        given[name] = bundle
    known = before.structures if before else {}
    return {name: given.get(name) or Bundle.open(hub_model(out, name)) for name in [*known, *given]}


def _check_gateway(deployment: Deployment, name: str) -> tuple[str, ...] | None:
    """The channels that no source feeds; None if it has no source at all."""
    origin = deployment.own_file(name)
    settings = settings_from(GatewaySettings, tomllib.loads(deployment.settings(name)), str(origin))
    structure, gateway = deployment.plan.gateways[name]
    try:
        unfed = check_sources(settings.sources, deployment.bundles[structure].site, gateway)
    except InputError as error:
        raise InputError(f"in {origin}: {error}") from None
    return unfed if settings.sources else None


def _find(deployment: Deployment, asked: str) -> str:
    """A gateway needs its structure's name only where another structure has one of the same name."""
    found = [name for name in deployment.stems if name == asked.replace("/", ".")]
    found = found or [name for name, (_, gateway) in deployment.plan.gateways.items() if gateway == asked]
    if len(found) != 1:
        raise InputError(f"{asked!r} names no one party: choose from {', '.join(found or deployment.stems)}")
    return found[0]


def _party(deployment: Deployment, name: str, lacks_sources: bool, notes: list[str]) -> Party:
    folder, issued = str(deployment.stems[name].parent), deployment.authority.latest(name)
    if issued is None or issued.revoked:
        return Party(name, folder, "revoked", None)
    left = issued.expires - datetime.now(UTC)
    if left < RENEW_WITHIN:
        notes.append(f"The certificate of {name} ends on {issued.expires:%Y-%m-%d}: use --renew {name}.")
    state = "expired" if left < timedelta(0) else "no sources" if lacks_sources else "ready"
    return Party(name, folder, state, f"{issued.expires:%Y-%m-%d}")
