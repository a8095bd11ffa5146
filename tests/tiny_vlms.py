"""The real LLaVA, Qwen2-VL and SmolVLM classes and processors, with tiny random weights and vocabularies."""

import torch
import transformers as tf
from tokenizers.pre_tokenizers import ByteLevel

TEXT = {
    **{"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 4, "initializer_range": 0.2},
    **{"num_attention_heads": 2, "num_key_value_heads": 1},
}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
PATCHES = {"image_size": 32, "patch_size": 8}


def template(opening, picture, closing):
    parts = f"{{{{ {picture!r} if part['type'] == 'image' else part['text'] }}}}"
    return f"{opening}{{% for part in messages[0]['content'] %}}{parts}{{% endfor %}}{{{{ {closing!r} }}}}"


def byte_level(kind, *special, **options):
    vocabulary = {token: index for index, token in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = kind(vocab=vocabulary, merges=[], **options)
    tokenizer.add_tokens(list(special), special_tokens=True)
    return tokenizer


def llava():
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", *map(chr, range(33, 127))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = tf.LlamaTokenizer(vocabulary, [], add_bos_token=True, pad_token="<pad>")
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    pictures = tf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    chat = template("USER: ", "<image>\n", " ASSISTANT:")
    config = tf.LlavaConfig(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer) + 9, **TEXT},
        vision_config={"model_type": "clip_vision_model", **VISION, **PATCHES},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    return config, tf.LlavaProcessor(pictures, tokenizer, 8, "default", chat, num_additional_image_tokens=1)


def qwen(config_class, processor_class, **vision):
    special = ["<|im_start|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
    tokenizer = byte_level(tf.Qwen2Tokenizer, *special, eos_token="<|im_end|>")
    pictures = tf.Qwen2VLImageProcessor(patch_size=8, size={"shortest_edge": 256, "longest_edge": 4096})
    picture = "<|vision_start|><|image_pad|><|vision_end|>"
    chat = template("<|im_start|>user\n", picture, "<|im_end|>\n<|im_start|>assistant\n")
    names = ["vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id"]
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    config = config_class(
        text_config={
            "vocab_size": len(tokenizer) + 9,
            "rope_parameters": rope,
            "bos_token_id": 0,
            "eos_token_id": 0,
            **TEXT,
        },
        vision_config={"depth": 1, "hidden_size": 32, "num_heads": 2, "patch_size": 8, **vision},
        tie_word_embeddings=True,
        **dict(zip(names, tokenizer.convert_tokens_to_ids(special[1:]), strict=True)),
    )
    return config, processor_class(pictures, tokenizer, tf.Qwen2VLVideoProcessor(), chat)


def qwen2_vl():
    return qwen(tf.Qwen2VLConfig, tf.Qwen2VLProcessor, embed_dim=16)


def qwen2_5_vl():
    return qwen(tf.Qwen2_5_VLConfig, tf.Qwen2_5_VLProcessor, intermediate_size=16, out_hidden_size=32, window_size=32)


def smolvlm():
    special = ["<|im_start|>", "<image>", "<fake_token_around_image>", "<global-img>"]
    tokenizer = byte_level(tf.GPT2Tokenizer, *special, eos_token="<end_of_utterance>", pad_token="<|im_end|>")
    size = {"longest_edge": 32}
    pictures = tf.SmolVLMImageProcessor(size=size, max_image_size=size, do_image_splitting=False)
    chat = template("<|im_start|>User: ", "<image>", "<end_of_utterance>\nAssistant:")
    config = tf.SmolVLMConfig(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **TEXT},
        vision_config=VISION | PATCHES,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
    )
    return config, tf.SmolVLMProcessor(pictures, tokenizer, tf.SmolVLMVideoProcessor(), 4, chat)


FAMILIES = {family.__name__: family for family in (llava, qwen2_vl, qwen2_5_vl, smolvlm)}


def save(family, folder, seed=0):
    config, processor = FAMILIES[family]()
    torch.manual_seed(seed)
    model = tf.AutoModelForImageTextToText.from_config(config)
    model.generation_config = tf.GenerationConfig(eos_token_id=processor.tokenizer.eos_token_id)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
