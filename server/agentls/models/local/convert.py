"""Writes a SmolLM2 checkpoint as an 8-bit GGUF file, the format that llama.cpp reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Q8 = gguf.GGMLQuantizationType.Q8_0
Config = dict[str, Any]


def convert(checkpoint: Path, target: Path, progress: Callable[[float], None]) -> None:
    config = json.loads((checkpoint / "config.json").read_text("utf-8"))
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint)
    _add_weights(writer, checkpoint, config, progress)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text("utf-8"))
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def _add_weights(
    writer: gguf.GGUFWriter, checkpoint: Path, config: Config, progress: Callable[[float], None]
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(checkpoint / "model.safetensors", "numpy") as tensors:
        sources = tensors.keys()
        for done, source in enumerate(sources, 1):
            weight = tensors.get_tensor(source).astype(np.float32)
            if ".q_proj." in source:
                weight = _interleave_rotary_halves(weight, config["num_attention_heads"])
            elif ".k_proj." in source:
                weight = _interleave_rotary_halves(weight, config["num_key_value_heads"])
            name = names.get_name(source, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"the checkpoint has an unknown tensor, {source}")
            if weight.ndim == 1:
                writer.add_tensor(name, weight)
            else:
                writer.add_tensor(name, gguf.quantize(weight, Q8), raw_dtype=Q8)
            progress(done / len(sources))


def _interleave_rotary_halves(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers keeps a head's rotary pairs in two halves; llama.cpp keeps them adjacent."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
