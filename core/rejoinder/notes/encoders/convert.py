"""Turns a BERT-like model's safetensors into one small ONNX file, with no PyTorch.

It runs as a process of its own, which takes its gigabyte of working memory with it.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file


class _Graph:
    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is an earlier result's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"n{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def linear(self, x: str, name: str) -> str:
        product = self.op("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def norm(self, x: str, name: str, epsilon: float) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def attention(self, x: str, name: str, heads: int, size: int) -> str:
        def by_head(part: str, order: list[int]) -> str:
            split = self.op(
                "Reshape", self.linear(x, f"{name}.self.{part}"), [1, -1, heads, size // heads]
            )
            return self.op("Transpose", split, perm=order)

        scores = self.op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Mul", scores, np.float32((size // heads) ** -0.5)))
        mixed = self.op("MatMul", shares, by_head("value", [0, 2, 1, 3]))
        joined = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [1, -1, size])
        return self.linear(joined, f"{name}.output.dense")

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name


def convert(config_file: Path, weights_file: Path, destination: Path) -> None:
    config = json.loads(config_file.read_text(encoding="utf-8"))
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32)
        for name, tensor in load_file(weights_file).items()
    }
    graph, epsilon = _Graph(weights), config["layer_norm_eps"]
    op, heads = graph.op, config["num_attention_heads"]

    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    places = weights["embeddings.position_embeddings.weight"][first:]
    kinds = weights["embeddings.token_type_embeddings.weight"]
    x = op("Gather", weights["embeddings.word_embeddings.weight"], "input_ids")
    x = op("Add", x, op("Slice", places, [0], op("Shape", "input_ids", start=1)))
    x = op("Add", x, op("Gather", kinds, op("Min", "token_type_ids", [len(kinds) - 1])))
    x = graph.norm(x, "embeddings", epsilon)
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        mixed = graph.attention(x, f"{layer}.attention", heads, config["hidden_size"])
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
            x = graph.linear(op("Tanh", graph.linear(op("Gather", x, [0], axis=1), pooler)), head)

    describe = onnx.helper.make_tensor_value_info
    inputs = [
        describe(name, onnx.TensorProto.INT64, [1, "n"]) for name in ("input_ids", "token_type_ids")
    ]
    output = describe(x, onnx.TensorProto.FLOAT, [1, None, None])
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[onnx.helper.make_opsetid("", 20)],
        ir_version=9,
    )
    # reduce_range: processors without VNNI would overflow on full 8-bit weights.
    quantize_dynamic(model, destination, per_channel=True, reduce_range=True)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
