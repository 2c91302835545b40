import io
import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError
from shared.model.bundle import Bundle
from tests.support.structures import tower

FILES = {"gateways/ga/svm-0001.onnx": b"a", "gateways/gb/svm-0001.onnx": b"b", "hub/atlas.npz": b"hub"}


@pytest.fixture
def bundle(tmp_path):
    return Bundle.write(tmp_path / "model", tower(), "frame", FILES, None)


def test_the_manifest_is_readable_and_holds_the_feature_settings(bundle):
    manifest = json.loads((bundle.path / "manifest.json").read_text())
    assert (manifest["format"], manifest["sampling"]["wavelet"], manifest["gateways"]) == (
        2,
        "db20",
        ["ga", "gb", "gc"],
    )
    assert Bundle.open(bundle.path).site == tower()


def test_earlier_revisions_are_kept_and_can_be_restored(bundle):
    newer = Bundle.write(bundle.path, tower(), "frame", FILES | {"hub/atlas.npz": b"new"}, None)
    assert Bundle.open(bundle.path).version == newer.version != bundle.version
    Bundle.open(bundle.path, 1).make_current()
    assert Bundle.open(bundle.path).read("hub/atlas.npz") == b"hub"
    assert [each.revision for each in bundle.revisions()] == [1, 2]


@pytest.mark.parametrize("name", FILES)
def test_a_changed_file_is_refused(bundle, name):
    (bundle.path / "revisions/0001" / name).write_bytes(b"x")
    with pytest.raises(InputError, match="checksum"):
        Bundle.open(bundle.path)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    file = bundle.path / "manifest.json"
    file.write_text(file.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(InputError, match="upgrade"):
        Bundle.open(bundle.path)


def test_another_programs_manifest_is_never_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(InputError):
        Bundle.write(tmp_path, tower(), "frame", FILES, None)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"name": "my app"}']


def test_a_gateway_gets_its_own_files_under_the_same_version(bundle, tmp_path):
    copy = Bundle.unpack(bundle.pack("ga"), tmp_path / "copy")
    assert copy.version == bundle.version
    assert {file.name for file in copy.path.rglob("*.*")} == {"manifest.json", "site.json", "svm-0001.onnx"}
    assert copy.read("gateways/ga/svm-0001.onnx") == b"a"


def test_a_packed_bundle_cannot_name_a_file_outside_its_folder(bundle, tmp_path):
    manifest, packed = json.loads(bundle.manifest.model_dump_json()), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | {"files": {"../../../out.json": "0"}}))
        archive.writestr("../../../out.json", "x")
    with pytest.raises(InputError):
        Bundle.unpack(packed.getvalue(), tmp_path / "copy")
    assert not (tmp_path / "out.json").exists()


def test_a_damaged_pack_is_refused_or_harmless(bundle, tmp_path_factory):
    packed = bundle.pack("ga")

    @given(st.integers(0, len(packed) - 1), st.integers(1, 255))
    def check(place, flip):
        spoiled = bytearray(packed)
        spoiled[place] ^= flip
        try:
            assert Bundle.unpack(bytes(spoiled), tmp_path_factory.mktemp("copy")).version == bundle.version
        except InputError:
            return

    check()


def test_onnxruntime_leaves_no_trace_and_the_pipeline_imports_nothing_heavy(tower_bundle, tmp_path):
    script = (
        "import os, sys; from edge_node.scoring.pipeline import Pipeline;"
        "from shared.model.bundle import Bundle;"
        "pipeline = Pipeline(Bundle.open(sys.argv[1]), 'ga');"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], {'scipy', 'sklearn', 'onnx', 'pywt'} & set(sys.modules))"
    )
    # onnxruntime is silent where CI is set, so that is left out.
    ran = subprocess.run(
        [sys.executable, "-c", script, tower_bundle.path],
        env={"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert ran.stdout.split() == ["1", "set()"]
    assert not list(tmp_path.iterdir())
