import pytest

from modeling_cife.model.correcting import completed, whole_name, with_repeated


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


@pytest.mark.parametrize(
    ("title", "marked", "correction", "expected"),
    [
        ("Kim, Alex Rodriguez, Travis and others arrive", 1, "Derek Jeter", "Alex Rodriguez,"),
        ("Kim, Alex Rodriguez, Travis and others arrive", 2, "Derek Jeter", "Alex Rodriguez,"),
        ("Ohio's Coach Alex Rodriguez arrives", 3, "Derek Jeter", "Alex Rodriguez"),
        ("The Alex Rodriguez story", 1, "Derek Jeter", "Alex Rodriguez"),
        ("Derek Rodriguez arrives", 1, "Jeter", "Rodriguez"),
        ("Rodriguez Arrives Late", 0, "Derek Jeter", "Rodriguez"),
    ],
)
def test_a_full_name_replaces_all_of_another(title, marked, correction, expected):
    words = whole_name(title.split(), range(marked, marked + 1), correction, "There is coach Derek Jeter.")
    assert " ".join(title.split()[words.start : words.stop]) == expected


@pytest.mark.parametrize(
    ("marked", "correction", "expected"),
    [(1, "New York", range(2)), (2, "skiing accident", range(2, 4)), (0, "Old", range(1)), (3, "", range(3, 4))],
)
def test_a_correction_takes_in_the_neighbours_that_it_repeats(marked, correction, expected):
    assert with_repeated(["New", "Jersey", "car", "accident."], range(marked, marked + 1), correction) == expected
