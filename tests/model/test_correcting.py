import pytest

from modeling_cife.model.correcting import completed


@pytest.mark.parametrize(
    ("wrong", "correction", "expected"),
    [
        ("ten years", "two", "two years"),
        ("old tunnel", "bridge", "old bridge"),
        ("ten weeks", "two", "two"),
        ("ten years", "five", "five"),
    ],
)
def test_a_correction_keeps_the_marked_words_that_were_right(wrong, correction, expected):
    assert completed(wrong, correction, "They close the old bridge for two years.") == expected
