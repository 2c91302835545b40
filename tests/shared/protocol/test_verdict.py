import pytest

from shared.protocol.verdict import AddedLoad, Coverage


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (
            Coverage(members_checked=170, members=176, loss=0.3, frequency_shift=0.01, seconds=3600),
            "170 of 176 members checked for a loss of 30% or more, on 60 min of evidence; 6 not seen",
        ),
        (
            Coverage(members_checked=5, members=5, loss=0.121),
            "5 of 5 members checked for a loss of 13% or more",
        ),
        (Coverage(members_checked=0, members=9, loss=0.3), "0 of 9 members checked; 9 not seen"),
        (
            Coverage(members_checked=0, members=9, frequency_shift=0.01),
            "0 of 9 members checked, a frequency shift of 1% would have shown if all modes had it; "
            "9 not seen",
        ),
        (
            Coverage(frequency_shift=0.00121, frequencies_hz=(2.5, 7), seconds=21600),
            "a frequency shift of 0.13% would have shown at 2.5, 7 Hz (other modes are not checked), "
            "on 6 h of evidence",
        ),
        (
            Coverage(frequency_shift=0.02, frequencies_hz=(1, 2, 3, 4, 9.5)),
            "a frequency shift of 2% would have shown in the modes followed from 1 to 9.5 Hz "
            "(others are not checked)",
        ),
        (
            AddedLoad(tonnes=12.34, kg_m2=40, side="east"),
            "an added load of 12.3 t (40 kg/m²), mostly on the east side",
        ),
        (AddedLoad(tonnes=0.04), "an added load of 0.04 t"),
    ],
)
def test_words_count_what_was_not_seen_and_round_a_limit_up(said, words):
    assert said.in_words() == words
