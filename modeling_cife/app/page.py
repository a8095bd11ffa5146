"""The web page. It takes uploads only, and shows whatever a user typed as text."""

import os
from copy import copy
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import quote

from markupsafe import escape

from ..core.errors import InputError
from ..core.extras import needing
from ..pipeline_cife import CifePipeline
from ..posts import Post
from ..posts.text_files import SUBTITLE_SUFFIXES, TEXT_SUFFIXES, read_transcript
from ..posts.videos import MAX_DOWNLOAD_BYTES, LocalVideo, is_url
from .playback import playable
from .private_folder import private_folder
from .report import TEMPLATES, render_report, render_result, review

with needing("page"):
    import gradio as gr

STAGES = {
    "speech": "Listening",
    "shots": "Finding the shots",
    "footage": "Describing the footage",
    "screen": "Reading the screen",
    "regions": "Finding objects",
    "explanation": "Writing the explanation",
}


def _upload(**options: Any) -> gr.File:
    """Gradio would download an address that a request gives in place of an upload."""
    component: Any = gr.File(height=130, **options)
    take = component.async_move_resource_to_block_cache

    async def take_upload(path: str | Path | None) -> str | None:
        if is_url(path):
            raise gr.Error("This page takes uploads only.", print_exception=False)
        return await take(path)

    component.async_move_resource_to_block_cache = take_upload
    return component


def build_page(explain: CifePipeline, folder: Path) -> gr.Blocks:
    """Reports go in `folder`, and what is perceived goes beside it, never in the user's cache."""
    explain = copy(explain)
    explain.processor = copy(explain.processor)
    explain.processor.cache = str(folder.with_name("perceived"))

    def show(video: str | None) -> tuple[str, str, Any]:
        address = video and f"gradio_api/file={quote(str(playable(Path(video), folder)))}"
        player = address and TEMPLATES.get_template("player.html").render(address=address)
        return player or "", "", gr.DownloadButton(visible=False)

    def check(video: str | None, title: str, subtitles: str | None, progress: Any = gr.Progress()) -> tuple[str, Any]:  # noqa: B008
        def announce(stage: str) -> None:
            if stage in STAGES:
                progress((list(STAGES).index(stage), len(STAGES)), STAGES[stage])

        try:
            if not video:
                raise InputError("drop a video first")
            post = Post(title, Path(video), subtitles and read_transcript(subtitles))
            reviewed = review(explain, post, LocalVideo(video, Path(video).name), progress=announce)
        except InputError as error:
            message = str(error)
            for path in filter(None, (video, subtitles)):
                message = message.replace(path, Path(path).name)
            problem = f'<div class="cife"><p class="warning" role="alert">Not checked: {escape(message)}.</p></div>'
            return problem, gr.DownloadButton(visible=False)
        (saved := Path(mkdtemp(dir=folder), "cife-report.html")).write_text(render_report(reviewed), encoding="utf-8")
        return render_result(reviewed), gr.DownloadButton(value=saved, visible=True)

    with gr.Blocks(title="CIFE", analytics_enabled=False) as page:
        gr.Markdown("# Does this video fit its title?")
        with gr.Row():
            with gr.Column(scale=2, elem_id="cife-controls"):
                video = _upload(label="Video", elem_id="cife-video")
                player = gr.HTML()
                title = gr.Textbox(label="Title", placeholder="The title that it was posted under, in English")
                with gr.Accordion("Subtitles, in place of speech recognition", open=False):
                    subtitles = _upload(label="SRT, VTT or text", file_types=[*SUBTITLE_SUFFIXES, *TEXT_SUFFIXES])
                ask = gr.Button("Check", variant="primary")
                report = gr.DownloadButton("Download the report", visible=False)
            with gr.Column(scale=3):
                result = gr.HTML(min_height=120, apply_default_css=False)
        video.change(show, video, [player, result, report], show_progress="hidden", api_visibility="private")
        video.clear(lambda: None, None, subtitles, api_visibility="private")
        inputs = [video, title, subtitles]
        gr.on([ask.click, title.submit], check, inputs, [result, report], show_progress_on=result, api_name="check")
    return page


def launch(explain: CifePipeline, **options: Any) -> gr.Blocks:
    """`options` go to Gradio's `launch`. The page loads nothing from another host."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # the theme and the components read only this
    (uploads := private_folder() / "uploads").mkdir()
    os.environ["GRADIO_TEMP_DIR"] = str(uploads)
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    head, page = TEMPLATES.get_template("page_head.html").render(), build_page(explain, uploads)
    private: Any = {
        "share": False,
        "ssr_mode": False,
        "enable_monitoring": False,
        "run_history": False,
        "footer_links": [],
    }
    options = private | {"theme": theme, "head": head, "max_file_size": MAX_DOWNLOAD_BYTES} | options
    page.launch(**options)
    return page
