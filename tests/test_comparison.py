"""The rules that keep a doubt from becoming an accusation."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.evidence.comparison import suspect
from modeling_cife.evidence.signals import Signals
from modeling_cife.labels import FAULTS, MISLEADING_ABOVE

SUSPICIOUS = {fault.name: {"bias": 6.0} for fault in FAULTS}
FAINT = st.floats(0, 0.49)


def score(**values):
    return max(suspect(Signals(defaultdict(float, values), [], [], {}, None), SUSPICIOUS))


@given(said=FAINT, shown=st.floats(0, 1), related=st.floats(0.26, 1), has_footage=st.booleans())
def test_a_related_title_with_no_clear_conflict_is_never_accused(said, shown, related, has_footage):
    values = {"said_against": said, "shown_against": shown, "related": related, "has_footage": has_footage}
    assert score(**values, speech_length=0.9 if has_footage else 1) <= MISLEADING_ABOVE


@pytest.mark.parametrize(
    "values",
    [{"related": 1, "said_against": 0.9}, {"related": 1, "all_against": 0.9}, {"related": 0.1, "speech_length": 1}],
)
def test_a_clear_conflict_or_another_subject_is_an_accusation(values):
    assert score(**values) > MISLEADING_ABOVE
