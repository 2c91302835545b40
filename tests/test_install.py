"""Lamella as a user gets it: installed from a wheel or a git URL, and run far from the checkout.

Most lend a new environment exactly those of this one's packages that the wheel declares, so they need no
network and still miss whatever is undeclared. The last lets pip fetch everything.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.gateways import Desk, noise, record, tiny_bundle

ROOT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet")


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


class Install:
    def __init__(self, folder):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self._scripts = folder, folder / "venv" / "bin"
        self._packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))

    def pip(self, *arguments):
        run(*PIP, "--python", self._scripts / "python", "install", *arguments)
        return self

    def borrow(self, wheel, extra=""):
        self.pip("--no-deps", "--no-index", "--no-compile", wheel)
        (lamella,) = metadata.distributions(name="lamella", path=[str(self._packages)])
        self._lend(lamella, {extra}, set())
        return self

    def _lend(self, borrower, extras, seen):
        for need in map(Requirement, borrower.requires or ()):
            wanted = not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in extras)
            if wanted and (key := (need.name, *need.extras)) not in seen:
                seen.add(key)
                package = metadata.distribution(need.name)
                for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                    if not (self._packages / top).is_symlink():
                        (self._packages / top).symlink_to(package.locate_file(top))
                self._lend(package, {"", *need.extras}, seen)

    def lamella(self, *arguments, code=0):
        environment = os.environ | {"PYTHONPATH": "", "XDG_CACHE_HOME": str(self.folder / "cache")}
        return run(self._scripts / "lamella", *arguments, code=code, cwd=self.folder, env=environment)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    build = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    for package in build["targets"]["wheel"]["packages"]:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot"]):
        run(*git, *step)
    return folder


def wheel_of(source, folder):
    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    return wheel_of(repository, tmp_path_factory.mktemp("wheel"))


def assert_a_gateway_runs(install, broker):
    tiny_bundle(install.folder / "model")
    record(install.folder / "replay.csv", noise(3))
    options = "--model model --gateway g --replay replay.csv --speed 0 --state state --json"
    with Desk(broker.url) as desk:
        result = json.loads(install.lamella("edge", "--broker", broker.url, *options.split()).stdout)
    assert (result["decisions"], result["backlog"], len(desk.stored)) == (3, 0, 3)


def assert_the_plain_install_works(install, broker):
    install.lamella("init", "bridge")
    install.lamella("init", "dome", "--example", "dome")
    assert all((install.folder / name / "members.csv").is_file() for name in ("bridge", "dome"))
    for command in ("check bridge", "demo --example paper --headless"):
        assert '"hub" extra' in install.lamella(*command.split(), code=2).stderr
    assert_a_gateway_runs(install, broker)


def assert_the_hub_extra_works(install):
    install.lamella("init")
    assert json.loads(install.lamella("check", "--quick", "--json").stdout)["members"] == 94
    result = json.loads(install.lamella("demo", "--example", "paper", "--headless", "--json").stdout)
    assert (result["state"], result["findings"][0]["member"]) == ("damaged", "105")


def test_the_plain_install_starts_a_site_runs_a_gateway_and_names_the_extra(wheel, tmp_path, any_broker):
    assert_the_plain_install_works(Install(tmp_path).borrow(wheel), any_broker)


@pytest.mark.slow
def test_with_the_hub_extra_a_site_is_checked_and_the_demo_runs(wheel, tmp_path):
    assert_the_hub_extra_works(Install(tmp_path).borrow(wheel, "hub"))


@pytest.mark.slow
def test_a_git_url_gives_the_same_wheel(repository, wheel, tmp_path):
    def contents(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    assert contents(wheel_of(f"git+{repository.as_uri()}", tmp_path)) == contents(wheel)


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_environment(source, repository, wheel, tmp_path, any_broker):
    # Older pips refuse a named git URL that has no host.
    git_url = repository.as_uri().replace("file://", "git+file://localhost")
    url = wheel.as_uri() if source == "wheel" else git_url
    install = Install(tmp_path)
    assert_the_plain_install_works(install.pip(f"lamella @ {url}"), any_broker)
    assert_the_hub_extra_works(install.pip(f"lamella[hub] @ {url}"))
