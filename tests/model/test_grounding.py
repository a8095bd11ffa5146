import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_cife import CifeProcessor
from modeling_cife.core.labels import Part, Segment
from modeling_cife.data.examples import constructed
from modeling_cife.encoding.briefs import HEADINGS
from modeling_cife.encoding.wording import WORDING
from modeling_cife.evaluation.attribution import misquoted
from modeling_cife.evaluation.invention import invented
from modeling_cife.evidence.case import UNNAMED_SCENE, Case
from modeling_cife.evidence.claims import trimmed
from modeling_cife.model.grounding import Grounded, Input, Source, Wordings, token_bytes
from modeling_cife.perception.observations import Clip, Observation
from modeling_cife.runtime import pretrained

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
        ('The title says "', "Zel", True),
        ('The title says "', "We", False),
        ('The title says "meets", but the speech says "', "Zel", False),
        ('The title says "meets" where the video has "', "Zel", False),
        ('The title is wrong. It says "', "Zel", False),
        ('The speech says: "', "meals", False),
        ('The speech says: "We sent', '".', False),
        ('The speech says: "We sent 3.7 million meals to Alabama', '".', True),
    ],
)
def test_what_the_source_allows(written, piece, allowed):
    read = Input(POST.encode(), *([text] for text in POST.encode().split(b'"')[1::2]))
    assert Source(read).allows(written.encode(), piece.encode()) == allowed


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_even_a_random_decoder_invents_nothing(seed):
    tokenizer, generator = pretrained.load_preprocessor(pretrained.BART), torch.manual_seed(seed)
    ids = tokenizer(POST, return_tensors="pt").input_ids
    pieces = token_bytes(pretrained.BART, len(pretrained.load_tokenizer(pretrained.BART)))
    grounded = Grounded(ids, torch.full_like(ids, Segment.SPEECH), pieces)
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
    assert invented("Meals for ohio", result | {"warnings": ["40 seconds were lost."]}) == ["Biden"]


@pytest.mark.parametrize(
    ("explanation", "wrong"),
    [
        ('The title says "Ohio" where the video has "Iowa". At 1:05 a speaker says: "meals for Iowa".', []),
        ('The title says "Iowa", but at 1:05 a speaker says: "Meals for Ohio".', ["Iowa", "Meals for Ohio"]),
        ('At 1:06 a speaker says: "meals for Iowa".', ["meals for Iowa"]),
        ('At 1:05 the text on screen reads: "meals for Iowa".', ["meals for Iowa"]),
        ('The supplied transcript says: "meals for Iowa".', ["meals for Iowa"]),
    ],
)
def test_the_check_finds_a_quotation_under_the_wrong_source_or_time(explanation, wrong):
    result = {"explanation": explanation, "evidence": [{"source": "speech", "start": 65.2, "text": "meals for Iowa"}]}
    assert misquoted("Meals for Ohio", result) == wrong


BRIEF = b"""Title: "Dam bursts, and mayor flees"
Finding: contradicted
Wrong: bursts,
Unconfirmed: and mayor flees
At 0:07 a speaker says: "It holds\""""
TOLD = 'The title says "bursts", but at 0:07 a speaker says: "It holds".'


@pytest.mark.parametrize(
    ("written", "piece", "allowed"),
    [
        ('The title says "', "bursts", True),
        ('The title says "', "and", False),
        ('The title says "burst', '"', False),
        ('The title says "bursts"', " where", False),
        ('The title says "bursts", but at 0:0', "6", False),
        ('The title says "bursts", but at 0:07', " the text", False),
        ('The title says "bursts", but at 0:07 a speaker says: "It', '".', False),
        (TOLD + ' The title also says "', "and mayor", True),
        (TOLD + ' The title also says "', "bursts", False),
        (TOLD + " The title also says", ":", False),
        (TOLD + " The title", "'s", False),
        (TOLD + " The", " rest", False),
        (TOLD + " That contradicts", "", False),
        (TOLD + " That contradicts the title.", "", True),
        ("The", " video", False),
        ("", " The", True),
    ],
)
def test_each_finding_is_quoted_whole_in_its_own_place_and_no_other_is_claimed(written, piece, allowed):
    source = Wordings(Input(BRIEF, [b"Dam bursts, and mayor flees"], [b"It holds"]).wordings())
    assert source.allows(written.encode(), piece.encode()) == allowed


@given(
    st.sampled_from(list(WORDING)),
    st.dictionaries(st.sampled_from(list(HEADINGS)), st.sampled_from(["bursts,", "'Müller' 🔥", "{0} at 0:07"])),
    st.sampled_from(
        [("speech", "It holds.", 7), ("screen", 'A "B"', 70), ("footage", UNNAMED_SCENE, 0), ("speech", "é")]
    ),
)
def test_whatever_the_decoder_is_taught_is_allowed(point, parts, seen):
    example = constructed(Case("Dam bursts", Clip(), [Observation(*seen)]), point, {Part.WRONG: "Dam"} | parts)
    row, size = CifeProcessor().encode(example.case), len(pretrained.load_tokenizer(pretrained.BART))
    read = Input.of(row["input_ids"].tolist(), row["segment_ids"].tolist(), token_bytes(pretrained.BART, size))
    assert read.wordings()[0] == example.explanation


@pytest.mark.parametrize(
    ("words", "quoted"),
    [("'Jeremy!'", "Jeremy"), ("'Go, Pedro!' says Kim.", "'Go, Pedro!' says Kim"), ("dunk, 🔥", "dunk")],
)
def test_a_quotation_of_the_title_keeps_its_inner_marks_paired(words, quoted):
    assert trimmed(words) == quoted
