# ruff: noqa: RUF001
"""Posts in other languages, from their words to their explanations."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import SAMPLE
from hypothesis import given
from hypothesis import strategies as st

from modeling_cife import InputError
from modeling_cife.core.languages import language_code
from modeling_cife.core.text import plain, word_count
from modeling_cife.encoding.claims import encode_claims
from modeling_cife.evaluation.attribution import misquoted
from modeling_cife.evidence.claims import find_claims
from modeling_cife.perception import speech, whisper
from modeling_cife.perception.media import read_media
from modeling_cife.perception.observations import Clip, Damage, Observation, Shot, split_sentences, timed_sentences
from modeling_cife.perception.recognisers import can_hear
from modeling_cife.posts import Post
from modeling_cife.posts.language import language_of
from modeling_cife.runtime import pretrained

POSTS = {
    "es": (
        "El incendio del puerto deja {} heridos",
        "Hubo un incendio en el puerto esta noche. Hay 12 heridos en total.",
    ),
    "zh": ("港口火灾造成{}人受伤", "今晚港口发生了火灾。一共有12人受伤，火已经扑灭了。"),
    "hi": ("बंदरगाह में आग से {} लोग घायल", "आज रात बंदरगाह में आग लग गई। कुल 12 लोग घायल हुए हैं।"),
    "ar": ("إصابة {} شخصا في حريق الميناء", "A fire broke out at the port tonight. In all, 12 people were injured."),
}


@pytest.mark.parametrize("language", POSTS)
def test_a_title_is_judged_and_quoted_in_its_own_words(starter, language):
    title, transcript = POSTS[language]
    true, false = starter(
        [{"title": title.format(count), "transcript": transcript} for count in (12, 85)], suggest_title=False
    )
    assert (true["verdict"], false["verdict"], false["language"]["title"]) == ("consistent", "misleading", language)
    (wrong,) = (title.format(85)[start:end] for claim in false["claims"] for start, end in claim["wrong"])
    assert "85" in wrong
    assert len(wrong) < len(title) / 2
    assert f'"{wrong}"' in false["explanation"]
    assert "12" in false["explanation"]
    assert not misquoted(title.format(85), false)


def test_a_batch_of_languages_gives_what_each_post_gives_alone(starter):
    posts = [{"title": POSTS["zh"][0].format(85), "transcript": POSTS["zh"][1]}]
    posts += [{"title": "Port fire injures 12", "transcript": POSTS["ar"][1]}]
    assert starter(posts, batch_size=2, suggest_title=False) == starter(posts, suggest_title=False)


def test_heard_speech_is_quoted_with_its_english(starter):
    said = Observation(
        "speech", "El puente sigue cerrado hasta el lunes.", 4, 7, "es", english="It is shut until Monday."
    )
    (result,) = starter.explain_cases([starter.processor.examine("The bridge is open again today", Clip([said]))])
    assert '"El puente sigue cerrado hasta el lunes" or, in English, "It is shut until Monday"' in result["explanation"]
    assert (result["evidence"][0]["text"], result["evidence"][0]["english"]) == (said.text, said.english)
    assert result["language"] == {"title": "en", "speech": ["es"]}


def test_an_english_post_needs_no_further_model(starter):
    processor = copy(starter.processor)
    processor.multilingual_judge_model, processor.evidence = "no/such-model", {"multilingual_encoder": "no/such-model"}
    processor.perception = processor.perception | {"other_recogniser": "no/such-model"}
    inputs = processor(text="Strong winds delay the launch", videos=SAMPLE, return_tensors="pt")
    assert not inputs["multilingual"].any()


def test_speech_that_the_recogniser_is_too_small_for_is_named_and_subtitles_are_still_judged(starter):
    post = {"title": "پرتاب موشک به دلیل باد شدید به تعویق افتاد", "video": SAMPLE, "language": "Persian"}
    result = starter(post)
    assert (result["verdict"], result["reason"], result["transcript"]) == ("unsure", "not_understood", "")
    assert "Persian" in result["explanation"]
    assert "--recogniser openai/whisper-large-v3" in result["explanation"]
    subtitled = starter(
        post | {"transcript": "1\n00:01,000 --> 00:05,000\nپرتاب موشک امروز به دلیل باد شدید به تعویق افتاد."}
    )
    assert (subtitled["verdict"], subtitled["language"]) == ("consistent", {"title": "fa", "speech": ["fa"]})


def test_other_speech_goes_to_the_larger_whisper_to_be_written_and_translated(monkeypatch):
    asked = []

    def write(self, states, seconds, languages, task):
        asked.append((self.name, *set(languages), task))
        return [[(0, length, "Hola a todos." if task == "transcribe" else "Hello all.")] for length in seconds]

    monkeypatch.setattr(whisper.Whisper, "write", write)
    monkeypatch.setattr(whisper.Whisper, "encode", lambda *_: torch.zeros(1, 1, 1))
    monkeypatch.setattr(whisper.Whisper, "translates", True)
    found = speech.transcribe(read_media(SAMPLE).audio, pretrained.WHISPER, "cpu", language="es")
    assert {(seen.text, seen.english, seen.language) for seen in found} == {("Hola a todos.", "Hello all.", "es")}
    assert asked == [(pretrained.WHISPER_SMALL, "es", task) for task in ("transcribe", "translate")]
    assert [can_hear(pretrained.WHISPER_SMALL, code) for code in ("en", "hi", "fa", "am")] == [True, True, False, False]


def test_a_script_that_was_taken_for_latin_is_never_evidence(starter):
    screen = [Observation("screen", text, 0, 1) for text in ("POCCNR BBENA 12", "Port fire is out")]
    clip = Clip(screen=screen, shots=[Shot(0, 1, torch.zeros(1, 768))], damage=[Damage("screen", 0, 1, False)])
    case = starter.processor.examine("Пожар в порту потушен к утру", clip)
    assert [seen.text for seen in case.passages] == ["Port fire is out"]


def test_a_quotation_is_looked_for_only_in_its_own_language(starter):
    title = "市长说：“我们会尽全力救援”"
    said, translated = (
        "市长今天说我们会尽全力救援。",
        "The mayor said that we will do all that we can to rescue them.",
    )
    own, other = (starter.processor.examine(title, Post(title, transcript=t).supplied()) for t in (said, translated))
    assert ([q.match for q in own.questions[0].quotations], other.questions[0].quotations) == ([1], [])


def test_every_word_of_a_script_without_spaces_has_its_own_tokens(starter):
    title = "北京暴雨导致40人死亡，地铁停运。市长道歉 #北京#"
    first, second = find_claims(title)
    assert (first.text, second.text, len(set(first.clauses))) == (title[:17], "市长道歉", 2)
    case = starter.processor.examine(title, Post(title, transcript=POSTS["zh"][1]).supplied())
    parts = encode_claims(case, starter.processor.judge_tokenizer(True), 0)["claim_parts"][0]
    assert set(parts[parts > 0].tolist()) == set(range(1, len(first.words) + 1))


@given(st.lists(st.text("今天下雨。，ab. ।!", min_size=1, max_size=90), max_size=5))
def test_sentences_keep_every_character_and_its_time(texts):
    sentences = list(timed_sentences([(start, start + 1, plain(text)) for start, text in enumerate(texts)]))
    assert "".join(seen.text for seen in sentences).replace(" ", "") == "".join(map(plain, texts)).replace(" ", "")
    assert all(word_count(text) <= 32 for text in split_sentences("".join(texts)))
    assert np.all(np.diff([seen.start for seen in sentences]) >= 0)


@given(*[st.lists(st.integers(1, 9), min_size=1, max_size=6)] * 2)
def test_a_translation_is_shared_out_whole_and_in_order(said, english):
    def sentences(lengths, mark):
        edges = np.cumsum([0, *lengths]) / sum(lengths)
        return [Observation("speech", f"{mark}{at}", edges[at], edges[at + 1]) for at in range(len(lengths))]

    joined = speech.with_english(said := sentences(said, "a"), english := sentences(english, "b"))
    assert all(seen.english for seen in joined)
    for name, whole in (("text", said), ("english", english)):
        assert " ".join(getattr(seen, name) for seen in joined) == " ".join(seen.text for seen in whole)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        *(
            ("Macron visits Saint-Étienne", "en"),
            ("O governo anunciou novas medidas", "pt"),
            ("iPhone 发布会推迟", "zh"),
        ),
        *(("Пожар в порту потушен", "ru"), ("ሰላም ለዓለም", "und")),
    ],
)
def test_the_language_of_a_title(text, language):
    assert language_of(text) == language


def test_a_language_is_named_as_people_name_it():
    assert [language_code(typed) for typed in ("pt-BR", " Spanish", "ZH", None)] == ["pt", "es", "zh", ""]
    with pytest.raises(InputError, match="two-letter"):
        replace(Post("A title", transcript="Some words."), language="klingon")
