from pathlib import Path

from setuptools import find_packages, setup

EXTRAS = {
    "4bit": ["bitsandbytes>=0.51,<0.52"],
    "research": ["matplotlib>=3.11,<4", "tensorboard>=2.22,<3"],
    "sample": ["piper-tts>=1.8,<2", "scikit-image>=0.26"],
    "test": [
        "hypothesis>=6.179",
        "mypy>=2.5,<3",
        "playwright>=1.66,<2",
        "pytest>=9.2",
        "ruff>=0.17,<0.18",
        "sentence-transformers>=6.3,<7",
    ],
}
EXTRAS["test"] += EXTRAS["research"]
EXTRAS["all"] = sorted({requirement for extra in EXTRAS.values() for requirement in extra})

setup(
    name="modeling-cife",
    version="0.3.0",
    description="Says whether a news video and its title fit together, and explains why.",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["modeling_cife*"]),
    py_modules=["cife_cli"],
    package_data={
        "modeling_cife": ["py.typed", "*/templates/*", "data/*.json", "data/*.txt", "starter/*", "training/*.jsonl"]
    },
    entry_points={"console_scripts": ["cife = cife_cli:main"]},
    install_requires=[
        "accelerate>=1.16,<2",
        "av>=18.1,<19",
        "beautifulsoup4>=4.15,<5",  # for its decoder of text files
        "datasets>=5.2,<6",
        "evaluate>=0.4.6,<0.5",
        "filelock>=4.7,<5",
        "gradio>=6.34,<7",
        "httpx2>=2.18,<3",  # for the errors of huggingface_hub's client
        "huggingface_hub>=2.9,<3",
        "jinja2>=3.1,<4",
        "joblib>=1.6,<2",
        "lingua-language-detector>=2.1,<3",
        "nltk>=3.10,<4",
        "num2words>=0.5.14",  # SmolVLM2's processor imports it
        "numpy>=2.4,<3",
        "onnxruntime>=1.32,<2",
        "openpyxl>=3.1,<4",
        "peft>=0.22,<0.23",
        "pillow>=13,<14",
        "protobuf>=7,<8",  # with sentencepiece, for SigLIP's tokenizer
        "pyarrow>=27,<28",
        "rapidfuzz>=4.0,<5",
        "rapidocr>=3.10,<4",
        "requests>=2.34,<3",
        "rouge_score>=0.1.2",
        "sacrebleu>=2.6,<3",
        "safetensors>=0.8,<0.9",
        "scikit-learn>=1.9,<2",
        "scipy>=1.17,<2",
        "sentencepiece>=0.2,<0.3",
        "silero-vad>=6.3,<7",
        "timm>=1.0.32,<2",  # DETR's backbone
        "torch>=2.14,<2.15",
        "torchvision>=0.29,<0.30",
        "tqdm>=4.70,<5",
        "transformers>=5.27,<5.28",
        "urllib3>=2.8,<3",
    ],
    extras_require=EXTRAS,
)
