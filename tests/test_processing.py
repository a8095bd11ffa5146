import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from modeling_cife import CifeConfig, InputError
from modeling_cife.evidence.case import Case, plain
from modeling_cife.labels import Reason, Verdict
from modeling_cife.perception.observations import Clip
from modeling_cife.posts import Post
from modeling_cife.verdict import decide

TEXT = st.lists(
    st.one_of(st.text(max_size=20), st.sampled_from(["</s>", "<mask>", "<pad>", '"', " dog "])), max_size=8
).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXT.filter(plain), TEXT)
def test_users_text_stays_text(processor, title, transcript):
    clip = Clip.from_text(plain(transcript))
    ids = processor.encode(Case(title, clip, clip.speech))["input_ids"].tolist()
    assert set(ids[1:-1]).isdisjoint(processor.tokenizer.all_special_ids)
    assert processor.decode(ids).count('"') == (4 if clip.speech else 2)


def test_a_huge_post_fits_the_encoder(processor):
    clip = Clip.from_text("语" * 100_000, "A dog. " * 50 + "word " * 50_000)
    assert len(processor.encode(Case("🔥 " * 2000, clip, clip.speech))["input_ids"]) < 1024


@pytest.mark.parametrize(
    ("post", "cause"),
    [
        ({"title": " \u200b\n", "transcript": "Hello"}, "the title is empty"),
        ({"transcript": "Hello"}, "the title is empty"),
        ({"title": "News", "transcript": " ", "video": float("nan")}, "needs a video, a transcript or a description"),
        ({"title": 7, "transcript": "Hello"}, "must be text"),
        ({"title": "x" * 5001, "transcript": "Hello"}, "limit of 5,000"),
        ("clip.mp4", "a post is a dict"),
    ],
)
def test_a_bad_post_gets_the_cause(post, cause):
    with pytest.raises(InputError, match=cause):
        Post.from_mapping(post)


def test_lists_of_unequal_length_are_refused(processor):
    with pytest.raises(InputError, match="one entry for each post"):
        processor(text=["One", "Two"], transcript="Hello")


@given(
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.lists(st.floats(-20, 20), min_size=5, max_size=5),
    st.booleans(),
)
def test_the_reason_explained_is_the_verdict_and_aspect_reported(suspicions, logits, familiar):
    found = decide(
        CifeConfig(), torch.tensor([logits]), torch.tensor([suspicions]), torch.tensor([familiar]), torch.tensor([-1])
    )
    assert float(found.aspect_scores.sum()) == pytest.approx(1)
    if found.verdicts == Verdict.MISLEADING:
        aspect = Reason.CD if found.reasons == Reason.UNRELATED else int(found.reasons)
        assert found.aspect_scores[0, aspect] == found.aspect_scores.max()
    else:
        assert found.reasons == Reason.NONE
    if not familiar:
        assert float(found.scores) == pytest.approx(max(suspicions), abs=1e-3)
