"""Explain one video.

python examples/explain.py examples/sample.mp4 "Strong winds delay rocket launch"
"""

import sys

from transformers import pipeline

import modeling_cife

video, title = sys.argv[1:]
result = pipeline(modeling_cife.TASK)({"video": video, "title": title})
print(f"{result['verdict']}: {result['explanation']}")
