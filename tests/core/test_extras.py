import subprocess
import sys

import pytest
from conftest import SAMPLE

BLOCKED = """
import sys
sys.modules.update(dict.fromkeys(["gradio", "nltk", "rouge_score", "sacrebleu", "matplotlib", "tensorboard"]))
import modeling_cife.app.batch, modeling_cife.app.explain, modeling_cife.app.prepare, modeling_cife.training.recipe
from cife_cli import main
print(main(["demo"]), main(["evaluate", sys.argv[1]]))
"""


@pytest.mark.processes
def test_the_core_needs_no_extra_and_a_missing_one_is_named():
    done = subprocess.run([sys.executable, "-c", BLOCKED, SAMPLE.parent], capture_output=True, text=True, check=True)
    assert done.stdout == "2 2\n"
    assert all(f'pip install "modeling-cife[{extra}]"' in done.stderr for extra in ("page", "evaluation"))
