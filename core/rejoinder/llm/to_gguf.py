"""Turns a SmolLM checkpoint into a quantised GGUF, a block of rows at a time."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from rejoinder.progress import Progress

if TYPE_CHECKING:
    from rejoinder.llm.weights import KnownModel

ROWS_AT_ONCE = 32  # which stay in the processor's cache
SENSITIVE = ("embed_tokens", "v_proj")  # where four bits cost the most
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
Quantisation = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class _Tensor:
    file: Path
    name: str
    shape: list[int]
    quantisation: Quantisation


def convert(
    model: "KnownModel", files: Mapping[str, Path], target: Path, progress: Progress
) -> None:
    config = json.loads(files["config.json"].read_bytes())
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = [tensor for name in model.weight_files for tensor in _tensors(model, files[name])]

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, model, files, config)
        for tensor in tensors:
            block, block_bytes = gguf.GGML_QUANT_SIZES[tensor.quantisation]
            writer.add_tensor_info(
                names[tensor.name.removesuffix(".weight")] + ".weight",
                tensor.shape,
                np.dtype(np.float32),
                int(np.prod(tensor.shape)) // block * block_bytes,
                tensor.quantisation,
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, tensor in enumerate(tensors):
            progress(f"Converting {model.title}", done / len(tensors))
            writer.write_tensor_data(_quantised(tensor, config))
    finally:
        writer.close()


def write_adapter(
    factors: Mapping[str, Sequence[NDArray[Any]]], config: Mapping[str, Any], target: Path
) -> None:
    """A LoRA adapter, which adds the product of a layer's two factors to its weights."""
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    for name, (a, b) in factors.items():
        writer.add_tensor(f"{names[name]}.weight.lora_a", a.astype(np.float16))
        writer.add_tensor(f"{names[name]}.weight.lora_b", _rows(name, b, config).astype(np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(model: "KnownModel", file: Path) -> list[_Tensor]:
    with safe_open(file, "numpy") as weights:
        shapes = {name: weights.get_slice(name).get_shape() for name in weights.keys()}  # noqa: SIM118
    tensors = []
    for name, shape in shapes.items():
        if len(shape) == 1:
            quantisation = Quantisation.F32
        elif any(part in name for part in SENSITIVE):
            quantisation = Quantisation.Q8_0
        else:
            quantisation = gguf.GGMLQuantizationType[model.quantisation]
        tensors.append(_Tensor(file, name, shape, quantisation))
    return tensors


def _quantised(tensor: _Tensor, config: Mapping[str, Any]) -> NDArray[Any]:
    with safe_open(tensor.file, "numpy") as weights:
        values = _rows(tensor.name, weights.get_tensor(tensor.name), config)
    blocks = np.split(values, range(ROWS_AT_ONCE, len(values), ROWS_AT_ONCE))
    floats, kind = (block.astype(np.float32) for block in blocks), tensor.quantisation
    return np.concatenate(
        [q4_k(each) if kind == Quantisation.Q4_K else gguf.quantize(each, kind) for each in floats]
    )


def q4_k(rows: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The ready files' format, which `gguf` only reads. Each 32 weights have a step and an offset
    of six bits, and each 256 a unit for both."""
    weights = rows.reshape(-1, 8, 32)

    def levels(step: NDArray[Any], offset: NDArray[Any]) -> Any:
        return ((weights + offset) / np.maximum(step, 1e-12)).round().clip(0, 15)

    def in_six_bits(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        unit = (values.max(1, keepdims=True) / 63).astype(np.float16)
        counts = values / np.maximum(unit.astype(np.float32), 1e-12)
        return unit, counts.round().clip(0, 63).astype(np.uint8)

    offset, mean = -weights.min(2, keepdims=True).clip(max=0), weights.mean(2, keepdims=True)
    step = (weights.max(2, keepdims=True) + offset) / 15
    for _ in range(3):  # least squares, given the levels
        level = levels(step, offset)
        level -= (middle := level.mean(2, keepdims=True))
        spread = np.vecdot(level, level)[..., None]
        step = np.divide(np.vecdot(level, weights)[..., None], spread, step, where=spread > 0)
        offset = (step * middle - mean).clip(min=0)
    (step_unit, steps), (offset_unit, offsets) = in_six_bits(step), in_six_bits(offset)
    level = levels(steps * step_unit.astype(np.float32), offsets * offset_unit.astype(np.float32))
    pairs = level.astype(np.uint8).reshape(-1, 4, 2, 32)
    fields = (
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        steps[:, :4] | steps[:, 4:] >> 4 << 6,
        offsets[:, :4] | offsets[:, 4:] >> 4 << 6,
        steps[:, 4:] & 15 | offsets[:, 4:] << 4,
        pairs[:, :, 0] | pairs[:, :, 1] << 4,
    )
    return np.hstack([each.reshape(len(weights), -1) for each in fields]).reshape(len(rows), -1)


def _rows(name: str, values: NDArray[Any], config: Mapping[str, Any]) -> NDArray[Any]:
    """llama.cpp rotates neighbouring rows of a head; the checkpoint pairs its two halves."""
    if "q_proj" not in name and "k_proj" not in name:
        return values
    heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
    halves = values.reshape(heads, 2, -1, values.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(values.shape)


def _describe_network(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter,
    model: "KnownModel",
    files: Mapping[str, Path],
    config: Mapping[str, Any],
) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    tokens = {n: (text, gguf.TokenType.NORMAL) for text, n in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[n] for n in range(config["vocab_size"])), strict=True)
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if model.template_file:
        writer.add_chat_template(files[model.template_file].read_text(encoding="utf-8"))
    else:
        writer.add_chat_template(
            json.loads(files["tokenizer_config.json"].read_bytes())["chat_template"]
        )
