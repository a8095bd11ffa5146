"""Upload a checkpoint to a private repository of the Hub, after `hf auth login`.

python examples/publish.py FOLDER org/cife-mrgt
"""

import sys

from transformers import pipeline

import modeling_cife

folder, repo_id = sys.argv[1:]
print(pipeline(modeling_cife.TASK, model=folder).push_to_hub(repo_id).repo_url)
