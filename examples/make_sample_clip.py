"""Make sample.mp4, the README's sample clip: three shots of one photo under a made-up, synthetic voice-over.

Picture: skimage.data.rocket(), Falcon 9 with DSCOVR on the launch pad, released into the public domain by SpaceX.
Speech: the Piper voice en_US-ljspeech-medium (https://huggingface.co/rhasspy/piper-voices, MIT; downloaded on first
use), trained on the public-domain LJ Speech data set (https://keithito.com/LJ-Speech-Dataset/).

    pip install ".[sample]"
    python examples/make_sample_clip.py
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from piper import PiperVoice, SynthesisConfig
from skimage import data

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WIDTH, HEIGHT, FPS, SHOT_SECONDS = 640, 360, 24, 4
SHOTS = [  # sentence, then the crop's centre x, centre y and starting width, in pixels of the 640x427 photo
    ("The rocket is standing on the launch pad tonight.", 320, 247, 640),
    ("The launch was postponed because of strong winds.", 322, 205, 360),
    ("Engineers will try again on Tuesday.", 322, 296, 460),
]


def main() -> None:
    """Write sample.mp4 next to this script."""
    model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    voice = PiperVoice.load(model, config)
    rate = voice.config.sample_rate
    settings = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.8)  # no noise: the same speech every run
    photo = Image.fromarray(data.rocket())

    with av.open(Path(__file__).with_name("sample.mp4"), "w", options={"movflags": "+faststart"}) as clip:
        video = clip.add_stream("libx264", rate=FPS, options={"crf": "24", "threads": "1"})
        video.width, video.height, video.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        audio = clip.add_stream("aac", rate=rate, layout="mono", bit_rate=48_000)

        for index, (sentence, x, y, width) in enumerate(SHOTS):
            for zoom in np.linspace(1.0, 1.08, SHOT_SECONDS * FPS):
                dx = width / zoom / 2
                dy = dx * HEIGHT / WIDTH
                picture = photo.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS, box=(x - dx, y - dy, x + dx, y + dy))
                clip.mux(video.encode(av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")))

            speech = np.concatenate([chunk.audio_int16_array for chunk in voice.synthesize(sentence, settings)])
            silence = SHOT_SECONDS * rate - len(speech)
            samples = np.pad(speech, (silence // 2, silence - silence // 2))
            sound = av.AudioFrame.from_ndarray(samples[np.newaxis], format="s16", layout="mono")
            sound.sample_rate, sound.pts = rate, index * len(samples)
            clip.mux(audio.encode(sound))

        clip.mux(video.encode(None))
        clip.mux(audio.encode(None))


if __name__ == "__main__":
    main()
