"""The web page as a Space, which tells Gradio through the environment where to listen."""

from transformers import pipeline

from modeling_cife import TASK
from modeling_cife.app.page import launch

launch(pipeline(TASK))
