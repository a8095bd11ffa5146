"""Which size of Whisper can hear which language."""

from transformers import AutoConfig

from ..core.errors import InputError
from ..core.languages import ENGLISH
from ..runtime.pretrained import WHISPER, WHISPER_SMALL, load_preprocessor

# By its width, each size and the languages in which it is the first to get under 40% of words wrong, on FLEURS.
SIZES = {
    512: ("openai/whisper-base", "ca de es fr id it ja ko ms nl pl pt ru sv tr uk zh"),
    768: ("openai/whisper-small", "ar bg bs cs da el fi gl hi hr hu mk no ro sk ta th tl ur vi"),
    1024: ("openai/whisper-medium", "az et he lv sl"),
    1280: ("openai/whisper-large-v3", "af cy fa is kk kn lt mi mr sr sw"),
}
WIDTHS = {WHISPER: 512, WHISPER_SMALL: 768}  # known without a download


def can_hear(name: str, language: str) -> bool:
    return language == ENGLISH or any(language in own.split() and _width(name) >= w for w, (_, own) in SIZES.items())


def smallest_for(language: str) -> str | None:
    return next((name for name, languages in SIZES.values() if language in languages.split()), None)


def _width(name: str) -> int:
    if name in WIDTHS:
        return WIDTHS[name]
    if (config := load_preprocessor(name, AutoConfig)).model_type != "whisper":
        raise InputError(f"{name}: the recogniser must be a Whisper")
    return config.d_model
