import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife.model.drafting import guess


def test_a_guess_goes_on_from_the_longest_match():
    assert guess([9, 1, 2], [[9, 3]], [5, 2, 6, 1, 2, 7, 8]) == [7, 8]
    assert guess([9], [[8, 1], [9, 3, 4], [9, 5]], [9, 1]) == [3, 4]
    assert guess([3], [], [1, 2, 3]) == []


@given(st.lists(st.integers(0, 3), min_size=1), st.lists(st.integers(0, 3)))
def test_a_guess_is_a_run_of_the_text_that_follows_the_last_token(written, text):
    run = written[-1:] + guess(written, [], text)
    assert (len(run) > 1) == (written[-1] in text[:-1])
    assert len(run) == 1 or any(text[start : start + len(run)] == run for start in range(len(text)))


@pytest.mark.parametrize("options", [{}, {"max_new_tokens": 9}, {"grounded": False}])
def test_drafts_give_the_greedy_tokens_in_fewer_passes(starter, options):
    post = starter.processor("Flood closes 12 roads", transcript="The flood has closed 12 roads.", return_tensors="pt")
    passes = []
    with starter.model.backbone.base.register_forward_hook(lambda *_: passes.append(1)):
        drafted = starter.model.generate(**post.to(starter.device), **options)
        drafted_passes = len(passes)
        plain = starter.model.generate(**post, **options, return_dict_in_generate=True).sequences
    assert torch.equal(drafted, plain)
    assert drafted_passes < len(passes) - drafted_passes
