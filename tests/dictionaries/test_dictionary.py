import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from conftest import ROOT, arguments, fake_row, write_fakeve
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoProcessor

from cife_cli import main
from modeling_cife import CifeConfig, InputError
from modeling_cife.dictionaries import chat
from modeling_cife.dictionaries.annotation import BadReplyError, parse_aspect
from modeling_cife.dictionaries.dictionary import Dictionary
from modeling_cife.dictionaries.notes import Note
from modeling_cife.perception.media import read_media
from modeling_cife.perception.observations import Clip, Observation, Region
from modeling_cife.runtime import pretrained
from modeling_cife.training.arguments import RecipeArguments
from modeling_cife.training.recipe import train

SCENES = ["A zeppelin over a harbour", "A dog on a beach", "A blimp and a dog", "A volcano erupts"]
FEATURES = torch.randn(4, 256, generator=torch.Generator().manual_seed(0))
NOTES = [Note(str(i), scene.lower().split()[1:2], "CD", scene) for i, scene in enumerate(SCENES)]
CLIPS = [
    Clip(footage=[Observation("footage", scene, 0, 2)], regions=[Region(feature, torch.ones(91), 1, (), 1)])
    for scene, feature in zip(SCENES, FEATURES, strict=True)
]


def build(indices):
    return Dictionary.build([NOTES[i] for i in indices], [CLIPS[i] for i in indices], CifeConfig(), pretrained.MINILM)


@settings(max_examples=5)
@given(st.permutations(range(4)), st.integers(0, 3))
def test_adding_gives_the_means_of_a_rebuild_and_counts_no_row_twice(tmp_path_factory, order, cut):
    build(order[:cut]).save(folder := tmp_path_factory.mktemp("dictionary"))
    grown, whole = Dictionary.load(folder), build(range(4))
    grown.add_rows(NOTES, CLIPS)
    torch.testing.assert_close(grown.ivod.state_dict(), whole.ivod.state_dict())
    assert grown.joined == whole.joined
    torch.testing.assert_close(grown.rationales, whole.rationales[[int(key) for key in grown.entries]])


def test_a_captions_new_word_joins_a_category_and_brings_its_regions():
    before, after = build([]), build([0])
    category = after.joined["zeppelin"]
    assert after.ivod.counts[category] == before.ivod.counts[category] + 1
    added = [found.ivod.dictionary[category] * found.ivod.counts[category] for found in (before, after)]
    torch.testing.assert_close(added[1] - added[0], FEATURES[0], atol=1e-3, rtol=0)


def test_the_commands_take_training_rows_only_and_training_takes_their_result(folders, tmp_path, capsys):
    rows, folder = [fake_row("a"), fake_row("b", ""), fake_row("c", "fc")], str(tmp_path / "dictionary")
    given = folders(rows, {"train": "ab", "val": "", "test": "c"})
    assert main(["dictionary", "build", given["data"], "--output", folder]) == 0
    assert main(["dictionary", "build", given["data"], "--output", folder]) == 2
    assert main(["dictionary", "add", folder, str(write_fakeve(tmp_path / "more", [fake_row("d", "fa")]))]) == 0
    assert Dictionary.load(folder).entries == {"a": "CD", "d": "SV"}
    assert train(RecipeArguments(**given, dictionary=folder), arguments(tmp_path)).ieam.aspects.tolist() == [0, 2]

    assert main(["dictionary", "add", folder, str(write_fakeve(tmp_path / "leak", rows))]) == 0
    with pytest.raises(InputError, match="holds the test row 'c'"):
        train(RecipeArguments(**given, dictionary=folder), arguments(tmp_path))


@pytest.mark.parametrize(("reply", "aspect"), [("**Splice Tampering**.", "ST"), ("It is CA", "CA")])
def test_an_aspect_is_known_by_name_or_code(reply, aspect):
    assert parse_aspect(reply) == aspect


@pytest.mark.parametrize("reply", ["CD or ST", "At 1st st.", ""])
def test_an_unclear_aspect_is_not_guessed(reply):
    with pytest.raises(BadReplyError):
        parse_aspect(reply)


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"content": text}}]})


GOOD = [completion("Bridge, zeppelin"), completion("Synthetic voiceover"), completion("The voice is not the mayor's.")]


@pytest.fixture
def annotate(tmp_path, monkeypatch):
    """Runs `cife dictionary` on two fakes, against a loopback endpoint that gives the scripted replies."""
    monkeypatch.setattr(chat, "RETRY", chat.RETRY.new(backoff_factor=0))
    data, folder = str(write_fakeve(tmp_path / "data", [fake_row("a"), fake_row("b")])), str(tmp_path / "out")
    script, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            requests.append((self.path, self.headers["Authorization"], body))
            status, reply = script.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *_):
            pass

    def run(action, replies):
        script[:], requests[:] = replies, []
        places = [data, "--output", folder] if action == "build" else [folder, data]
        url = f"http://127.0.0.1:{server.server_port}/v1"
        return main(["dictionary", action, *places, "--annotator=big", f"--endpoint={url}"]), requests

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield run
        server.shutdown()


def test_an_endpoint_is_waited_for_and_gets_no_answers_or_other_keys(annotate, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for this")
    monkeypatch.delenv("CIFE_API_KEY", raising=False)
    code, requests = annotate("build", [(429, ""), (503, ""), *GOOD, *GOOD])
    dictionary = Dictionary.load(tmp_path / "out")
    assert (code, dictionary.entries) == (0, {"a": "SV", "b": "SV"})
    assert "zeppelin" in dictionary.joined
    assert {(path, key) for path, key, _ in requests} == {("/v1/chat/completions", None)}
    assert not any("says that it is closed" in body for _, _, body in requests)


@pytest.mark.parametrize(
    "bad", [(200, "<html>"), (200, '{"choices": []}'), completion(None), completion("?"), (400, "")]
)
def test_a_malformed_reply_costs_one_row_which_add_makes_up(annotate, tmp_path, capsys, bad):
    assert annotate("build", [bad, *GOOD])[0] == 1
    assert "the row 'a'" in capsys.readouterr().err
    assert annotate("add", GOOD)[0] == 0
    assert list(Dictionary.load(tmp_path / "out").entries) == ["b", "a"]


@pytest.mark.parametrize(("status", "cause"), [(401, "set CIFE_API_KEY"), (500, "too many 500"), (307, "HTTP 307")])
def test_a_failing_endpoint_stops_the_run_and_no_answer_is_lost(annotate, monkeypatch, capsys, status, cause):
    monkeypatch.setenv("CIFE_API_KEY", "secret")
    assert annotate("build", [*GOOD, *[(status, "")] * 8])[0] == 2
    assert cause in capsys.readouterr().err
    code, requests = annotate("build", GOOD)
    assert (code, [key for _, key, _ in requests]) == (0, ["Bearer secret"] * 3)


def test_a_local_model_is_shown_the_frames(monkeypatch):
    monkeypatch.setattr(
        pretrained.load_preprocessor(pretrained.SMOLVLM, AutoProcessor).image_processor, "do_image_splitting", False
    )
    frame = read_media(ROOT / "examples" / "sample.mp4").frames[0].image
    reply = chat.LocalChat(pretrained.SMOLVLM)("What stands on the pad? Answer in one word.", [frame])
    assert any(word in reply.lower() for word in ("rocket", "space"))


def test_a_local_model_keeps_to_the_choices():
    choices = ["Synthetic voiceover", "Splice"]
    assert chat.LocalChat(pretrained.SMOLVLM)("Tell me a story.", [], choices) in choices
