from pathlib import Path

from setuptools import find_packages, setup

EXTRAS = {
    "4bit": ["bitsandbytes>=0.51"],
    "evaluation": ["nltk>=3.9", "rouge_score>=0.1.2", "sacrebleu>=2.4"],
    "page": ["gradio>=6.34"],
    "research": ["matplotlib>=3.9", "tensorboard>=2.18"],
    "sample": ["piper-tts>=1.8", "scikit-image>=0.26"],
    "test": [
        "hypothesis>=6.179",
        "import-linter>=2.3",
        "mypy>=2.5,<3",  # this and ruff find new faults with each release
        "playwright>=1.66",
        "pytest>=9.2",
        "pytest-xdist>=3.6",
        "ruff>=0.17,<0.18",
        "sentence-transformers>=6.3",
    ],
}
EXTRAS["research"] += EXTRAS["evaluation"]
EXTRAS["test"] += EXTRAS["research"] + EXTRAS["page"]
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
        "modeling_cife": ["py.typed", "*/templates/*", "starter/*", "evidence/*.safetensors", "training/*.jsonl"],
        "modeling_cife.data": ["*.json", "*.txt"],
        "modeling_cife.data.languages": ["*.json", "*.txt"],
    },
    entry_points={"console_scripts": ["cife = cife_cli:run"]},
    # These bring the rest that is imported: NumPy, SciPy, OpenCV, PyArrow, Jinja, requests, filelock, joblib and tqdm.
    install_requires=[
        "accelerate>=1.16",
        "av>=18.1,<19",  # 19 has no `metadata_errors`, and fails the tests of awkward containers
        "beautifulsoup4>=4.13",  # for its decoder of text files
        "datasets>=5.2",
        "evaluate>=0.4.6",
        "faiss-cpu>=1.15",
        "huggingface_hub>=2.9",
        "lingua-language-detector>=2.1",
        "num2words>=0.5.14",  # SmolVLM2's processor imports it
        "onnx>=1.17",
        "onnxruntime>=1.20",
        "openpyxl>=3.1",
        "peft>=0.22",
        "pillow>=11.3",
        "rapidfuzz>=3.9",
        "rapidocr>=3.10",
        "safetensors>=0.8",
        "scikit-learn>=1.5",
        "sentencepiece>=0.2",  # for SigLIP's tokenizer, with the protobuf that onnx brings
        "silero-vad>=6.3",
        "timm>=1.0.32",  # DETR's backbone
        "torch>=2.14",
        "torchvision>=0.29",
        "transformers>=5.27",
    ],
    extras_require=EXTRAS,
)
