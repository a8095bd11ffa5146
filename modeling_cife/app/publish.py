"""`cife publish`: a checkpoint's folder to the Hub."""

import json
from argparse import Namespace
from pathlib import Path

from httpx2 import TransportError
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from ..core.errors import InputError
from ..hub.sharing import FILES, publish
from ..modeling_cife import CifeForExplanationGeneration
from ..posts.text_files import read_text
from .loading import check_model


def run(arguments: Namespace) -> int:
    if missing := [name for name in FILES if not Path(arguments.folder, name).is_file()]:
        raise InputError(f"{arguments.folder}: not a whole checkpoint, since it has no {missing[0]}")
    CifeForExplanationGeneration.check_checkpoint(check_model(arguments.folder))
    try:
        scores = arguments.scores and dict(json.loads(read_text(arguments.scores)))
    except (json.JSONDecodeError, TypeError) as error:
        raise InputError(f"{arguments.scores}: not the output of `cife evaluate --json`") from error
    about = {"scores": scores, "dataset": arguments.dataset, "license": arguments.license}
    try:
        print(publish(arguments.folder, arguments.repo_id, private=not arguments.public, **about).repo_url)
    except HfHubHTTPError as error:
        hint = "; log in with `hf auth login`" * (error.response.status_code in (401, 403))
        raise InputError(f"{arguments.repo_id}: the Hub answered {error.response.status_code}{hint}") from error
    except (HFValidationError, TransportError) as error:
        raise InputError(f"{arguments.repo_id}: {error}") from error
    return 0
