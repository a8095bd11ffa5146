import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_cife import pretrained
from modeling_cife.evaluation.invention import invented
from modeling_cife.grounding import Grounded, Source, token_bytes

POST = 'Title: "Zelensky meets Müller" The speech at 0:12: "We sent 3.7 million meals to Alabama"'


@pytest.mark.parametrize(
    ("written", "piece", "allowed"),
    [
        ("It names", " Zel", True),
        ("It names Zel", " and", False),
        ("It names Zelensky", "'s", True),
        ("It names", " Biden", False),
        ("It names Dr.", " Fauci", False),
        ("It is wrong.", " However", True),
        ("It sent", " 3", True),
        ("It sent 3.", "7", True),
        ("It sent 3", " million", False),
        ("It sent 3.", "", False),
        ("It sent", " 4", False),
        ('It says "We sent', " 3", True),
        ('It says "We sent', " meals", False),
        ('It says "We sent', '".', True),
        ('It says "We sent', "", False),
    ],
)
def test_what_the_source_allows(written, piece, allowed):
    assert Source(POST.encode()).allows(written.encode(), piece.encode()) == allowed


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_even_a_random_decoder_invents_nothing(seed):
    tokenizer, generator = pretrained.load_preprocessor(pretrained.BART), torch.manual_seed(seed)
    grounded = Grounded(
        tokenizer(POST, return_tensors="pt").input_ids,
        token_bytes(pretrained.BART, len(pretrained.load_tokenizer(pretrained.BART))),
    )
    tokens = tokenizer("It", add_special_tokens=False, return_tensors="pt").input_ids
    for _ in range(25):
        scores = grounded(tokens, torch.randn(1, len(tokenizer), generator=generator))
        tokens = torch.cat([tokens, scores.argmax(-1, keepdim=True)], dim=-1)
    finished_words = tokenizer.decode(tokens[0], skip_special_tokens=True).rpartition(" ")[0]
    result = {"explanation": finished_words, "transcript": "", "description": "", "evidence": []}
    assert invented(POST, result) == []


def test_the_metric_finds_invented_names_and_numbers():
    result = {
        "explanation": "However, Biden sent 12 meals at 1:05. Nobody in Ohio saw 40.",
        "transcript": "we sent 12 meals",
        "description": "",
        "evidence": [{"start": 65.2, "text": "we sent 12 meals"}],
    }
    assert invented("Meals for ohio", result) == ["Biden", "40"]
