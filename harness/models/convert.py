"""Write a SmolLM2 or Granite checkpoint as the GGUF file that llama.cpp reads, a few rows at a time."""

import json
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy to read bfloat16)
import numpy as np
from safetensors import safe_open

from harness.display import progress_bar

SETTINGS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
# the checkpoint's model_type -> llama.cpp's name for the way its tokenizer splits text
_PRE_TOKENIZERS = {"llama": "smollm", "granite": "gpt-2"}
# Granite's template says this when there is no system prompt, so its answers would change at midnight.
_TODAYS_DATE = """Today's Date: " + strftime_now('%B %d, %Y') + ".\n"""


@dataclass(frozen=True)
class _Tensor:
    shard: Path
    key: str
    shape: tuple[int, ...]
    kind: gguf.GGMLQuantizationType

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return gguf.quant_shape_to_byte_shape(self.shape, self.kind)


def convert(source: Path, shards: Sequence[Path], target: Path, name: str, quantisation: str) -> None:
    """`source` is the folder with the SETTINGS_FILES. `quantisation` is Q8_0 or Q4_0."""
    config = _read_json(source / "config.json")
    with closing(gguf.GGUFWriter(target, config["model_type"])) as writer:
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
        _add_shape(writer, config)
        _add_tokenizer(writer, source, config)
        _write(writer, _list_tensors(shards, quantisation), config)


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _head_size(config: dict[str, Any]) -> int:
    return config["hidden_size"] // config["num_attention_heads"]


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(_head_size(config))
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | special
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = _read_json(source / "tokenizer_config.json")["chat_template"].replace(_TODAYS_DATE, "")
    if "strftime_now" in template:
        raise ValueError("The chat template reads the clock, so answers would change with the date.")
    writer.add_chat_template(template)


def _list_tensors(shards: Sequence[Path], quantisation: str) -> list[_Tensor]:
    tensors = []
    for shard in shards:
        with safe_open(shard, framework="numpy") as stored:
            shapes = {key: tuple(stored.get_slice(key).get_shape()) for key in stored.keys()}  # noqa: SIM118
        for key, shape in shapes.items():
            if len(shape) == 1:
                kind = "F32"
            elif key == "model.embed_tokens.weight":
                kind = "Q8_0"  # these also give the logits, where rounding costs most
            else:
                kind = quantisation
            tensors.append(_Tensor(shard, key, shape, gguf.GGMLQuantizationType[kind]))
    return sorted(tensors, key=lambda tensor: tensor.key)


def _write(writer: gguf.GGUFWriter, tensors: list[_Tensor], config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])  # Granite's are the same
    sizes = [math.prod(tensor.stored_shape) for tensor in tensors]
    for tensor, size in zip(tensors, sizes, strict=True):
        name = names.get_name(tensor.key, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"{tensor.key} is not a tensor of the llama architecture")
        writer.add_tensor_info(name, tensor.stored_shape, np.dtype(np.uint8), size, raw_dtype=tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    with progress_bar(desc="Converting", total=sum(sizes), unit="B", unit_scale=True) as advance:
        for tensor, size in zip(tensors, sizes, strict=True):
            writer.write_tensor_data(_quantised(tensor, _head_size(config)))
            advance(size)


def _quantised(tensor: _Tensor, head_size: int) -> np.ndarray:
    # Opened anew for each tensor, because every page read from a mapped shard stays in memory until it is closed.
    with safe_open(tensor.shard, framework="numpy") as stored:
        if len(tensor.shape) == 1:
            return stored.get_tensor(tensor.key).astype(np.float32)
        rows = stored.get_slice(tensor.key)
        result = np.empty(tensor.stored_shape, np.uint8)
        for start in range(0, len(result), head_size):
            end = min(start + head_size, len(result))
            piece = rows[start:end].astype(np.float32)
            if tensor.key.endswith(("q_proj.weight", "k_proj.weight")):
                # llama.cpp rotates a head's neighbouring pairs, where the checkpoint rotates its halves.
                piece = piece.reshape(2, head_size // 2, -1).swapaxes(0, 1).reshape(piece.shape)
            result[start:end] = gguf.quantize(piece, tensor.kind)
    return result
