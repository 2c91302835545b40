import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import openpyxl
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from pymseed import DataEncoding, MS3TraceList
from scipy.io import savemat

from shared.errors import InputError
from shared.recordings import open_recording, write_recording
from shared.signals.blocks import Block
from shared.units import G_M_S2

VALUES = np.random.default_rng(0).normal(size=(300, 2))
TIMES = np.arange(300) / 50
A, B = VALUES.T


@pytest.mark.parametrize(
    "array", [VALUES, VALUES.T, VALUES.T.copy(), VALUES[None], VALUES.astype(">f4"), np.c_[TIMES, VALUES]]
)
def test_an_array_is_read_whichever_way_it_lies(load, tmp_path, array):
    np.save(path := tmp_path / "a.npy", array)
    got = load(path, rate_hz=50)
    assert_allclose(got.samples, VALUES, rtol=1e-6)
    assert (got.names, got.recording.named) == (("ch1", "ch2"), False)


def save_v73(path, variables):
    """As MATLAB lays it out: HDF5 behind a text header, with every array transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            is_text = np.asarray(value).dtype.kind == "U"
            codes = [[ord(letter) for letter in row] for row in value] if is_text else value
            file[name] = np.atleast_2d(codes).astype("u2" if is_text else float).T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


SAVERS = {"v5.mat": savemat, "v73.mat": save_v73, "a.npz": lambda path, found: np.savez(path, **found)}


@pytest.mark.parametrize("file", SAVERS)
@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"data": VALUES, "Fs": 50, "positions": np.ones((2, 3))}, ("ch1", "ch2")),
        ({"data": VALUES.T, "dt": 0.02, "channels": ["a1", "b1"]}, ("a1", "b1")),
        ({"acc": VALUES, "t": TIMES}, ("ch1", "ch2")),
        ({"a": A, "b": B, "time": TIMES}, ("a", "b")),
    ],
)
def test_named_arrays_give_their_rate_and_names(load, tmp_path, file, variables, names):
    SAVERS[file](path := tmp_path / file, variables)
    got = load(path)
    assert (got.rate_hz, got.names) == (50, names)
    assert_array_equal(got.samples, VALUES)


def test_a_struct_is_searched_and_rival_arrays_need_a_choice(load, tmp_path):
    savemat(path := tmp_path / "a.mat", {"run": {"acc": VALUES, "fs": 50, "units": "g"}, "force": 2 * VALUES})
    with pytest.raises(InputError, match="run/acc, force with --variable"):
        load(path)
    assert_allclose(load(path, variable="run/acc").samples, VALUES * G_M_S2)


def test_a_workbook_gives_its_largest_sheet_or_the_one_asked_for(load, tmp_path):
    book = openpyxl.Workbook()
    for sheet, count in ((book.active, 5), (book.create_sheet("Run"), 300)):
        for row in [["Deck"], ["time (s)", "a", "b"], *np.c_[TIMES, VALUES][:count].tolist()]:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert_allclose(load(path).samples, VALUES)
    assert (load(path).rate_hz, len(load(path, variable="sheet").samples)) == (50, 5)


def test_tdms_waveforms_of_two_rates_share_rows(load, tmp_path):
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        for part in (slice(150), slice(150, None)):
            fast = ChannelObject("Run", "a", A[part], {"wf_increment": 0.02, "unit_string": "g"})
            writer.write_segment(
                [fast, ChannelObject("Slow", "b", B[part][::10].copy(), {"wf_increment": 0.2})]
            )
    got = load(path)
    assert (got.rate_hz, got.names, load(path, variable="Slow").rate_hz) == (50, ("a", "b"), 5)
    assert_allclose(got.samples, np.c_[A * G_M_S2, np.where(np.arange(300) % 10, np.nan, B)])


def test_tdms_with_a_time_channel(load, tmp_path):
    stamps = np.datetime64("2024-03-05T10:00") + np.arange(300) * np.timedelta64(20_000, "us")
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("Run", "when", stamps), ChannelObject("Run", "a", A.copy())])
    got = load(path)
    assert (got.rate_hz, got.names, got.recording.dated) == (50, ("a",), True)


def test_uff_gives_its_time_histories_and_not_its_spectra(load, tmp_path):
    common = {"type": 58, "binary": 0, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1}
    common |= {"x": TIMES, "orddenom_spec_data_type": 0, "ordinate_spec_data_type": 12}
    sets = [
        common | {"func_type": kind, "abscissa_spec_data_type": axis, "rsp_node": node, "data": data}
        for kind, axis, node, data in ((1, 17, 11, A), (1, 17, 12, B), (2, 18, 11, A**2))
    ]
    pyuff.UFF(str(path := tmp_path / "a.uff")).write_sets(sets, mode="overwrite")
    got = load(path)
    assert (got.rate_hz, got.names) == (50, ("11.z", "12.z"))
    assert_allclose(got.samples, VALUES, rtol=1e-5)
    path.write_bytes(path.read_bytes().rstrip() + b" " * 74)  # a last line padded to 80, with no end
    assert load(path).names == got.names
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        load(path)


def test_miniseed_keeps_gaps_and_late_channels_in_place(load, tmp_path):
    traces = MS3TraceList()
    for code, second, count in (("E", 0, 100), ("E", 5, 100), ("Z", 1, 50), ("Z", 5, 100)):
        start = f"2024-03-05T10:00:0{second}Z"
        traces.add_data(f"FDSN:XX_ROOF_00_H_N_{code}", list(range(count)), "i", 50.0, starttime_str=start)
    path = tmp_path / "XX.ROOF.00.D.2024.065"  # archives give no suffix
    traces.to_file(str(path), format_version=2, encoding=DataEncoding.STEIM2)
    got = load(path)
    assert (got.rate_hz, got.names, got.gaps_s) == (50, ("HNE", "HNZ"), [3])
    assert_array_equal(got.samples[:, 1], [*[np.nan] * 50, *range(50), *range(100)])


@pytest.mark.parametrize(("title", "line_end"), [("", "\n"), ("\ufeff", "\r"), ("Roof, 5 March\n", "\r\n")])
def test_shake_packets_with_jitter_a_repeat_and_a_loss(load, title, line_end):
    starts = [0, 0.254, 0.254, 0.497, 0.75, 1.0, 1.5, 1.75]
    got = load(title + "".join(f"{{'ENZ', {1.7e9 + start:.3f}{', 7' * 25}}}{line_end}" for start in starts))
    assert (got.rate_hz, got.gaps_s, len(got.samples)) == (100, [0.25], 175)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".xlsx", ".tdms", ".uff", ".mseed"])
def test_a_damaged_file_is_named(load, tmp_path, suffix):
    (path := tmp_path / f"bad{suffix}").write_bytes(np.random.default_rng(0).bytes(700))
    with pytest.raises(InputError, match=f"bad{suffix}"):
        load(path, rate_hz=50)


def test_a_pickle_is_not_loaded(load, tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Python objects"):
        load(path, rate_hz=50)


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".mat"])
@pytest.mark.parametrize("start_s", [0, 1.7e9])
def test_what_is_written_is_read_back(load, tmp_path, suffix, start_s):
    names = ("1.z", "=e_mm", "sensor time")
    samples = np.c_[9.81 + A * 1e-3, np.where(np.arange(300) % 7, np.nan, B * 1e-6), A]
    blocks = [Block(names, samples[:200], 62.5, start_s), Block(names, samples[200:], 62.5, start_s + 10)]
    write_recording(
        path := tmp_path / f"a{suffix}", blocks, dict(zip(names, ("m/s²", "m/m", "°C"), strict=True))
    )
    got = load(path)
    assert (got.names, got.rate_hz, got.gaps_s, got.blocks[0].start_s) == (names, 62.5, [6.8], start_s)
    assert_allclose(got.samples, samples, rtol=1e-7)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".npy"])
def test_a_long_file_streams_with_progress_in_little_memory(tmp_path, suffix):
    block = np.resize(VALUES, (50_000, 8)).round(1)
    names = tuple("abcdefgh")
    write_recording(path := tmp_path / f"a{suffix}", (Block(names, block, 50, i * 1e3) for i in range(8)), {})
    shares = []
    recording = open_recording(path)
    tracemalloc.start()
    count = sum(len(b.samples) for b in recording.blocks(lambda _, share: shares.append(share)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, shares, shares[-1]) == (400_000, sorted(shares), 1)
    assert peak < count * 8 * 8 / 2


def test_replay_needs_nothing_beyond_the_plain_install(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "a.npy"]
    for path in paths:
        write_recording(path, [Block(("a", "b"), VALUES, 50, 0)], {})
    script = (
        "import sys; from shared.recordings import open_recording\n"
        "for path in sys.argv[1:]: list(open_recording(path).blocks())\n"
        "print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True
    )
    assert not {"scipy", "pandas", "h5py", "python_calamine", "plotly"} & set(modules.stdout.split())
