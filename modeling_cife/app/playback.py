"""The file that the page plays, on the clock that the evidence is timed by."""

from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import av

from ..core.errors import InputError
from ..perception.containers import choose_streams, open_container, origin_of

LATE_SECONDS = 0.2


def playable(video: Path, folder: Path) -> Path:
    """Browsers count from a file's own start time, or fail to seek in it. So such a file is copied to start at 0."""
    with suppress(InputError, av.FFmpegError, ValueError), open_container(video) as source:
        streams = list(choose_streams(source, video).values())
        if (origin := origin_of(streams)) > LATE_SECONDS:
            copy = Path(mkdtemp(dir=folder), "video.mkv" if "matroska" in source.format.name else "video.mp4")
            with av.open(copy, "w") as output:
                copies = {stream.index: output.add_stream_from_template(stream) for stream in streams}
                for packet in source.demux(streams):
                    if packet.size:
                        shift = round(origin / packet.time_base)
                        packet.pts, packet.dts = (None if t is None else t - shift for t in (packet.pts, packet.dts))
                        packet.stream = copies[packet.stream.index]
                        output.mux(packet)
            return copy
    return video
