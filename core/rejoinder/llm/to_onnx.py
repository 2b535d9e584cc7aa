"""Turns a BERT, RoBERTa or DeBERTa model's safetensors into one small ONNX file, with no PyTorch.

It runs as a process of its own, which takes its gigabytes of working memory with it.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

BLOCK = 128  # values that share a scale
RUNTIME = "com.microsoft"  # the domain of onnxruntime's own operators


class _Graph:
    def __init__(self, weights: dict[str, Any], factors: list[str], *, blockwise: bool) -> None:
        self.weights, self.factors, self.blockwise = weights, factors, blockwise
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is an earlier result's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"n{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"]
        if self.blockwise:
            rows, columns = weight.shape
            blocks = weight.reshape(rows, -1, BLOCK)
            scales = np.abs(blocks).max(axis=2, keepdims=True).clip(1e-12) / 127
            packed = (np.rint(blocks / scales) + 128).astype(np.uint8)
            shape = {"K": columns, "N": rows, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
            product = self.op("MatMulNBits", x, packed, scales.ravel(), domain=RUNTIME, **shape)
        else:
            product = self.op("MatMul", x, weight.T)
        if f"{name}.a" in self.factors:
            change = self.op("MatMul", self.op("MatMul", x, f"{name}.a"), f"{name}.b")
            product = self.op("Add", product, change)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def norm(self, x: str, name: str, epsilon: float) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def by_head(self, x: str, name: str, heads: int) -> str:
        split = self.op("Reshape", self.linear(x, name), [0, 0, heads, -1])
        return self.op("Transpose", split, perm=[0, 2, 1, 3])

    def turned(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 1, 3, 2])

    def attention(self, x: str, name: str, config: dict[str, Any], distances: str | None) -> str:
        heads, size = config["num_attention_heads"], config["hidden_size"]
        names = [
            f"{name}.self.{part}{'_proj' if distances else ''}"
            for part in ("query", "key", "value")
        ]
        query, key, value = (self.by_head(x, each, heads) for each in names)
        scores = [self.op("MatMul", query, self.turned(key))]
        if distances:  # DeBERTa also scores each token against its distance from the other
            for_keys = self._against_distances(query, names[1], heads, distances)
            for_queries = self._against_distances(key, names[0], heads, self.turned(distances))
            scores += [for_keys, self.turned(for_queries)]
        scale = np.float32((len(scores) * size // heads) ** -0.5)
        shares = self.op("Softmax", self.op("Mul", self.op("Sum", *scores), scale))
        mixed = self.op("Transpose", self.op("MatMul", shares, value), perm=[0, 2, 1, 3])
        return self.linear(self.op("Reshape", mixed, [1, -1, size]), f"{name}.output.dense")

    def _against_distances(self, x: str, projection: str, heads: int, distances: str) -> str:
        weights = self.weights
        table = weights["encoder.rel_embeddings.weight"]
        table = (table - table.mean(1, keepdims=True)) / table.std(1, keepdims=True)
        table = table * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]
        table = table @ weights[f"{projection}.weight"].T + weights[f"{projection}.bias"]
        by_head = table.reshape(len(table), heads, -1).transpose(1, 2, 0)
        # A short text has few of the distances.
        flat = self.op("Reshape", distances, [-1])
        least, end = self.op("ReduceMin", flat), self.op("Add", self.op("ReduceMax", flat), [1])
        scores = self.op("MatMul", x, self.op("Slice", by_head, least, end, [2]))
        return self.op("GatherElements", scores, self.op("Sub", distances, least), axis=3)

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name


def _distances(graph: _Graph, config: dict[str, Any]) -> str:
    """For each pair of tokens, DeBERTa's bucket: exact when near, logarithmic when far."""
    longest, buckets = config["max_position_embeddings"], config["position_buckets"]
    apart, near = np.subtract.outer(np.arange(longest), np.arange(longest)), buckets // 2
    steps = np.log(np.maximum(abs(apart), near) / near) / np.log((longest - 1) / near)
    far = np.sign(apart) * (np.ceil(steps * (near - 1)) + near)
    table = (np.where(abs(apart) <= near, apart, far) + buckets).clip(0, 2 * buckets - 1)
    length = graph.op("Shape", "input_ids", start=1)
    used = graph.op(
        "Slice", table.astype(np.int64), [0, 0], graph.op("Concat", length, length, axis=0)
    )
    return graph.op("Expand", used, [1, config["num_attention_heads"], 1, 1])


def convert(config_file: Path, weights_file: Path, destination: Path, *adapters: Path) -> None:
    """The factors of a LoRA adapter become inputs, so one network runs with and without it."""
    factors = [name for adapter in adapters for name in load_file(adapter)]
    config = json.loads(config_file.read_text(encoding="utf-8"))
    weights = {
        re.sub(r"\A(?:bert|roberta|deberta)\.", "", name): tensor.astype(np.float32)
        for name, tensor in load_file(weights_file).items()
    }
    # DeBERTa has a few huge activations, which would drown the rest under one scale.
    deberta = config["model_type"] == "deberta-v2"
    graph, epsilon = _Graph(weights, factors, blockwise=deberta), config["layer_norm_eps"]
    op, vocabulary = graph.op, weights["embeddings.word_embeddings.weight"]

    if deberta:
        scales = np.abs(vocabulary).max(axis=1, keepdims=True).clip(1e-12) / 127
        rows = op("Gather", np.rint(vocabulary / scales).astype(np.int8), "input_ids")
        x = op(
            "Mul", op("Cast", rows, to=onnx.TensorProto.FLOAT), op("Gather", scales, "input_ids")
        )
    else:
        first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        places = weights["embeddings.position_embeddings.weight"][first:]
        kinds = weights["embeddings.token_type_embeddings.weight"]
        x = op("Gather", vocabulary, "input_ids")
        x = op("Add", x, op("Slice", places, [0], op("Shape", "input_ids", start=1)))
        x = op("Add", x, op("Gather", kinds, op("Min", "token_type_ids", [len(kinds) - 1])))
    x = graph.norm(x, "embeddings", epsilon)
    distances = _distances(graph, config) if deberta else None
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        mixed = graph.attention(x, f"{layer}.attention", config, distances)
        x = graph.norm(op("Add", x, mixed), f"{layer}.attention.output", epsilon)
        inner = op("Gelu", graph.linear(x, f"{layer}.intermediate.dense"))
        x = graph.norm(
            op("Add", x, graph.linear(inner, f"{layer}.output.dense")), f"{layer}.output", epsilon
        )
    # A classifier ends in its labels' logits; any other model in a vector for each token.
    for pooler, head in (
        ("pooler.dense", "classifier"),
        ("classifier.dense", "classifier.out_proj"),
    ):
        if f"{head}.weight" in weights:
            pooled = graph.linear(op("Gather", x, [0], axis=1), pooler)
            x = graph.linear(op("Gelu" if deberta else "Tanh", pooled), head)

    describe = onnx.helper.make_tensor_value_info
    inputs = [
        describe(name, onnx.TensorProto.INT64, [1, "n"]) for name in ("input_ids", "token_type_ids")
    ]
    inputs += [describe(name, onnx.TensorProto.FLOAT, [None, None]) for name in factors]
    output = describe(x, onnx.TensorProto.FLOAT, [1, None, None])
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid(RUNTIME, 1)],
        ir_version=9,
    )
    if deberta:
        onnx.save(model, destination, format="protobuf")
    else:  # reduce_range: processors without VNNI would overflow on full 8-bit weights
        quantize_dynamic(model, destination, per_channel=True, reduce_range=True)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
