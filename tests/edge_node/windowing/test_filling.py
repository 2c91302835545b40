import numpy as np
import pytest
from scipy import linalg, signal

from edge_node.windowing.filling import fill
from tests.support.vibration import ambient


def bands(samples):
    """The covariances of the channels in 16 bands of the first 2048 lines of the spectrum."""
    lines = np.fft.rfft(samples)[:, 1:2049].reshape(len(samples), 16, -1).transpose(1, 0, 2)
    return (lines @ lines.conj().transpose(0, 2, 1)).real


def distance(one, other):
    """0.1 means that a band's power in a typical direction is out by 10%."""
    return np.sqrt(np.mean([np.log(linalg.eigvalsh(a, b)) ** 2 for a, b in zip(one, other, strict=True)]))


@pytest.mark.parametrize(("ratio", "packet"), [(1, 1), (1, 5), (5, 25), (25, 128)])
@pytest.mark.parametrize("together", [True, False])
def test_five_percent_of_stand_ins_leave_the_band_covariances_alone(ratio, packet, together):
    rng = np.random.default_rng(0)
    truth = signal.resample(ambient(rng, 4, noise=0.05), 4096 * ratio, axis=1)
    truth += 0.02 * truth.std() * np.sqrt(ratio) * rng.standard_normal(truth.shape)
    lost = (rng.random((1 if together else 4, truth.shape[1])) < 0.05).repeat(packet, axis=1)
    lost = np.broadcast_to(lost[:, : truth.shape[1]], truth.shape)
    filled = np.where(lost, np.nan, truth + 9.81)
    fill(filled, ratio)
    assert np.array_equal(filled[~lost], truth[~lost] + 9.81)
    assert distance(bands(filled), bands(truth)) < 0.1 < distance(bands(truth * ~lost), bands(truth))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [512, 4096])
def test_twin_channels_pure_tones_and_gaps_at_the_ends_are_filled(count):
    tone = np.sin(0.7 * np.arange(count))
    samples = np.array([tone, tone, -2 * tone])
    samples[0, :3] = samples[1, -3:] = samples[:, 200:203] = np.nan
    fill(samples, 1)
    errors = np.abs(samples - [tone, tone, -2 * tone])
    assert errors[:, 3:-3].max() < 1e-3
    assert errors.max() < 1  # at the ends there are neighbours on one side only
