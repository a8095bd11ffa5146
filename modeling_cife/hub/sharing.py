"""Uploads a checkpoint's files, and nothing else that lies beside them, in one commit."""

import json
import os
import re
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo, CommitOperationAdd, HfApi
from huggingface_hub.constants import REPOCARD_NAME
from huggingface_hub.utils import validate_repo_id
from transformers.utils import CONFIG_NAME, GENERATION_CONFIG_NAME, PROCESSOR_NAME, SAFE_WEIGHTS_NAME

from ..core.errors import InputError
from .cards import MARK, model_card

AUTO_FILE = Path(__file__).with_name("templates") / "auto_cife.py"
AUTO_MAP = {
    "AutoConfig": "auto_cife.CifeConfig",
    "AutoModel": "auto_cife.CifeForExplanationGeneration",
    "AutoProcessor": "auto_cife.CifeProcessor",
}
FILES = (CONFIG_NAME, GENERATION_CONFIG_NAME, PROCESSOR_NAME, SAFE_WEIGHTS_NAME)
MODEL_SETTINGS = ("base_model", "detector", "encoder", "recogniser", "captioner", "judge_model")  # as their names end
FRONT_MATTER = re.compile(rb"\A\s*---.*?\n---", re.DOTALL)
CARD_OPTIONS = ("scores", "dataset", "license", "tags")


class Shareable:
    """`push_to_hub` for whatever has a `save_pretrained`."""

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """It takes the options of `publish`."""
        options.pop("max_shard_size", None)
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)  # type: ignore[attr-defined]
            return publish(folder, repo_id, **options)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """The Auto classes call this on remote code, which would make saving copy the package's source."""


def saved(folder: str | os.PathLike[str], options: dict[str, Any]) -> None:
    """Finish `save_pretrained`: add the file that `AUTO_MAP` names, and upload if the `options` ask for it."""
    copyfile(AUTO_FILE, Path(folder, AUTO_FILE.name))
    if options.get("push_to_hub"):
        names = ("private", "token", "commit_message", "create_pr")
        repo_id = options.get("repo_id") or Path(folder).resolve().name
        publish(folder, repo_id, **{name: options[name] for name in names if name in options})


def publish(
    folder: str | os.PathLike[str],
    repo_id: str,
    private: bool | None = None,
    token: str | bool | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
    **options: Any,
) -> CommitInfo:
    """The repository must be private, or new, unless `private` is False. A model card that someone wrote there is kept.

    `options` go to `model_card` or else to `HfApi.create_commit`.
    """
    validate_repo_id(repo_id)
    paths = [path for name in FILES if (path := Path(folder, name)).is_file()]
    settings = {path.name: _shareable(json.loads(path.read_bytes())) for path in paths if path.suffix == ".json"}
    for name in settings.keys() - {GENERATION_CONFIG_NAME}:
        settings[name]["auto_map"] = AUTO_MAP
    files: dict[str, Any] = {path.name: path for path in (*paths, AUTO_FILE)}
    files |= {name: (json.dumps(values, indent=2) + "\n").encode() for name, values in settings.items()}
    about = {name: options.pop(name) for name in CARD_OPTIONS if name in options}

    hub = HfApi(token=token)
    repo_id = open_repository(hub, repo_id, private)
    if revision and not revision.startswith("refs/pr") and not options.get("create_pr"):
        hub.create_branch(repo_id, branch=revision, exist_ok=True)
    if CONFIG_NAME in settings and not _has_written_card(hub, repo_id, revision):
        files[REPOCARD_NAME] = str(model_card(repo_id, settings[CONFIG_NAME], **about)).encode()
    additions = [CommitOperationAdd(name, content) for name, content in files.items()]
    try:
        return hub.create_commit(
            repo_id, additions, commit_message=commit_message or "Upload CIFE", revision=revision, **options
        )
    except ValueError as error:  # the Hub checks the card's metadata, such as the name of its licence
        raise InputError(f"{repo_id}: {error}") from error


def open_repository(hub: HfApi, repo_id: str, private: bool | None) -> str:
    """Its full id. A checkpoint's dictionaries are made from its training data, so going public has to be asked for."""
    repo_id = hub.create_repo(repo_id, private=private is not False, exist_ok=True).repo_id
    if private is not False and not hub.repo_info(repo_id).private:
        raise InputError(f"{repo_id}: the repository is public; to upload there, pass --public or private=False")
    return repo_id


def _shareable(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the notes of where things were loaded from. A model that others could not fetch is an error."""
    kept = {}
    for name, value in settings.items():
        if name.endswith(MODEL_SETTINGS) and isinstance(value, str) and _is_local(value):
            raise InputError(f"the {name} is {value}, on this machine; put it on the Hub and name that in the config")
        if name == "trained_on" and _is_local(value):
            value = settings["base_model"]
        if name != "_name_or_path" and not (isinstance(value, str) and os.path.isabs(value)):
            kept[name] = _shareable(value) if isinstance(value, dict) else value
    return kept


def _is_local(model: str) -> bool:
    try:
        validate_repo_id(model.partition("@")[0] or "none")
    except ValueError:
        return True
    return bool(model) and Path(model).is_dir()


def _has_written_card(hub: HfApi, repo_id: str, revision: str | None) -> bool:
    """The Hub starts a repository with no card, or with one that holds only a licence."""
    if not hub.file_exists(repo_id, REPOCARD_NAME, revision=revision):
        return False
    card = Path(str(hub.hf_hub_download(repo_id, REPOCARD_NAME, revision=revision))).read_bytes()
    return bool(FRONT_MATTER.sub(b"", card).strip()) and MARK.encode() not in card
