import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.core.text import plain
from modeling_cife.evidence.case import Case
from modeling_cife.perception.observations import Clip
from modeling_cife.posts import Post

TEXT = st.lists(
    st.one_of(st.text(max_size=20), st.sampled_from(["</s>", "<mask>", "<pad>", '"', " dog "])), max_size=8
).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXT.filter(plain), TEXT)
def test_users_text_stays_text(processor, title, transcript):
    clip = Clip.from_text(plain(transcript))
    ids = processor.encode(Case(title, clip, clip.speech, annotated=True))["input_ids"].tolist()
    assert set(ids[1:-1]).isdisjoint(processor.tokenizer.all_special_ids)
    assert processor.decode(ids).count('"') == (4 if clip.speech else 2)


def test_a_huge_post_fits_the_encoder(processor):
    clip = Clip.from_text("语" * 100_000, "A dog. " * 50 + "word " * 50_000)
    assert len(processor.encode(Case("🔥 " * 2000, clip, clip.speech, annotated=True))["input_ids"]) < 1024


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
