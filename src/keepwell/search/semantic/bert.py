"""Making an ONNX graph of a BERT-family model's safetensors, with no PyTorch. This needs `keepwell[models]`."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from keepwell.search.arrays import Floats
from keepwell.search.semantic.encoder import MAX_TOKENS

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "mpnet")
QUANTISED = ("bert", "distilbert")  # The others have a few huge activations, beside which int8 loses the rest.
ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu", "relu": "Relu"}
WEIGHT_RANGE = 63  # With seven bits, the sums of products cannot overflow on processors that lack VNNI.
ROWS_AT_ONCE = 8_192  # A multilingual table of tokens has 400 MB, so it is read in pieces.

_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "FastGelu"}
# The families differ mostly in what they call their weights. These patterns give them all the same names.
_NAMES = {
    r"^(bert|distilbert|roberta|mpnet)\.": "",
    r"^(encoder|transformer)\.(layer\.)?": "",
    r"attention\.(self\.query|attn\.q|q_lin)": "query",
    r"attention\.(self\.key|attn\.k|k_lin)": "key",
    r"attention\.(self\.value|attn\.v|v_lin)": "value",
    r"attention\.(output\.dense|attn\.o|out_lin)": "attended",
    r"attention\.(output\.)?LayerNorm|sa_layer_norm": "attended_norm",
    r"intermediate\.dense|ffn\.lin1": "widened",
    r"output\.dense|ffn\.lin2": "narrowed",
    r"output\.LayerNorm|output_layer_norm": "narrowed_norm",
    r"^(pooler\.dense|classifier\.dense|pre_classifier)": "pooled",
    r"^classifier(\.out_proj)?": "score",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
}


def convert(weights: Path, config_file: Path, target: Path, *, scores: bool) -> None:
    """Write a graph that takes one text, and gives a vector for each token or, with `scores`, the classifier's row."""
    config = json.loads(config_file.read_bytes())
    if (family := config.get("model_type")) not in FAMILIES:
        raise NotImplementedError(f"its type is {family}, and Keepwell reads {', '.join(FAMILIES)}")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise NotImplementedError("its positions are not absolute")
    with safe_open(weights, "numpy") as file:
        graph = _Bert(file, config)
        tokens = graph.tokens()
        result = graph.score(tokens) if scores else graph.add("Unsqueeze", tokens, [0])
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in graph.inputs]
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, [1, None] if scores else [1, "n", None])
    whole = helper.make_graph(graph.nodes, family, inputs, [output], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(whole, opset_imports=versions, ir_version=8), target)


class _Bert:
    """Each method adds nodes to the graph, and returns the name of their result."""

    def __init__(self, file: Any, config: dict[str, Any]) -> None:
        self.inputs = ["input_ids"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._file, self._config, self._family = file, config, config["model_type"]
        self._stored = {_common_name(name): name for name in file.keys()}  # noqa: SIM118
        self._heads = config.get("num_attention_heads") or config["n_heads"]
        self._width = config.get("hidden_size") or config["dim"]

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else None
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], domain=domain, **attributes))
        return str(self.nodes[-1].output[0])

    def tokens(self) -> str:
        length = self.add("Shape", "input_ids", start=1)
        states, distances = self._embedded(length), self._distances(length)
        activation = ACTIVATIONS[self._config.get("hidden_act") or self._config["activation"]]
        for layer in range(self._config.get("num_hidden_layers") or self._config["n_layers"]):
            attended = self._linear(self._attention(states, layer, distances), f"{layer}.attended")
            states = self._normalised(self.add("Add", states, attended), f"{layer}.attended_norm")
            widened = self.add(activation, self._linear(states, f"{layer}.widened"))
            narrowed = self._linear(widened, f"{layer}.narrowed")
            states = self._normalised(self.add("Add", states, narrowed), f"{layer}.narrowed_norm")
        return states

    def score(self, tokens: str) -> str:
        if "score.weight" not in self._stored:
            raise NotImplementedError("it has no classifier")

        def dense(row: str, name: str) -> str:
            return self.add("Gemm", row, self._read(f"{name}.weight"), self._read(f"{name}.bias"), transB=1)

        pooled = dense(self.add("Gather", tokens, [0]), "pooled")
        return dense(self.add("Relu" if self._family == "distilbert" else "Tanh", pooled), "score")

    def _embedded(self, length: str) -> str:
        ids = self.add("Squeeze", "input_ids", [0])
        table = self._file.get_slice(self._stored["embeddings.word_embeddings.weight"])
        size = table.get_shape()[0]
        pieces = (table[at : min(at + ROWS_AT_ONCE, size)] for at in range(0, size, ROWS_AT_ONCE))
        rows, scales = map(np.concatenate, zip(*(_quantised(piece, 127) for piece in pieces), strict=True))
        words = self.add("Cast", self.add("Gather", rows, ids), to=TensorProto.FLOAT)
        words = self.add("Mul", words, self.add("Gather", scales[:, None], ids))
        # RoBERTa and its heirs number the positions from after their padding token.
        first = 0 if self._family in ("bert", "distilbert") else self._config.get("pad_token_id", 1) + 1
        positions = self._read("embeddings.position_embeddings.weight")[first : first + MAX_TOKENS]
        if len(positions) < MAX_TOKENS:
            raise NotImplementedError(f"it reads fewer than {MAX_TOKENS} tokens")
        states = self.add("Add", words, self.add("Slice", positions, [0], length))
        if "embeddings.token_type_embeddings.weight" in self._stored:
            self.inputs.append("token_type_ids")
            types = self._read("embeddings.token_type_embeddings.weight")
            kinds = self.add("Min", self.add("Squeeze", "token_type_ids", [0]), len(types) - 1)
            states = self.add("Add", states, self.add("Gather", types, kinds))
        return self._normalised(states, "embeddings.LayerNorm")

    def _distances(self, length: str) -> str | None:
        """MPNet adds to each head's attention a value for how far apart two tokens are, in 16 steps to either side."""
        if self._family != "mpnet":
            return None
        ahead = np.arange(MAX_TOKENS) - np.arange(MAX_TOKENS)[:, None]
        far = 8 + (2 * np.log2(np.maximum(np.abs(ahead), 8) / 8)).astype(np.int64)
        steps = np.minimum(np.minimum(np.abs(ahead), far), 15) + 16 * (ahead > 0)
        biases = self._read("relative_attention_bias.weight")[steps].transpose(2, 0, 1)
        return self.add("Slice", biases, [0, 0], self.add("Concat", length, length, axis=0), [1, 2])

    def _attention(self, states: str, layer: int, distances: str | None) -> str:
        def by_head(name: str, order: list[int]) -> str:
            split = self.add("Reshape", self._linear(states, f"{layer}.{name}"), [0, self._heads, -1])
            return self.add("Transpose", split, perm=order)

        products = self.add("MatMul", by_head("query", [1, 0, 2]), by_head("key", [1, 2, 0]))
        logits = self.add("Mul", products, np.float32((self._width / self._heads) ** -0.5))
        shares = self.add("Softmax", self.add("Add", logits, distances) if distances else logits)
        mixed = self.add("Transpose", self.add("MatMul", shares, by_head("value", [1, 0, 2])), perm=[1, 0, 2])
        return self.add("Reshape", mixed, [0, -1])

    def _linear(self, states: str, name: str) -> str:
        weights, bias = self._read(f"{name}.weight"), self._read(f"{name}.bias")
        if self._family not in QUANTISED:
            return self.add("Add", self.add("MatMul", states, weights.T), bias)
        rows, scales = _quantised(weights, WEIGHT_RANGE)
        return self.add("DynamicQuantizeMatMul", states, rows.T, scales, "", bias)

    def _normalised(self, states: str, name: str) -> str:
        centred = self.add("Sub", states, self.add("ReduceMean", states, axes=[-1]))
        variance = self.add("ReduceMean", self.add("Mul", centred, centred), axes=[-1])
        deviation = self.add("Sqrt", self.add("Add", variance, np.float32(self._config.get("layer_norm_eps", 1e-12))))
        scaled = self.add("Mul", self.add("Div", centred, deviation), self._read(f"{name}.weight"))
        return self.add("Add", scaled, self._read(f"{name}.bias"))

    def _read(self, name: str) -> Floats:
        if name not in self._stored:
            raise ValueError(f"it lacks the weights {name}")
        return np.asarray(self._file.get_tensor(self._stored[name]), np.float32)

    def _constant(self, value: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)


def _common_name(name: str) -> str:
    for pattern, common in _NAMES.items():
        name = re.sub(pattern, common, name)
    return name


def _quantised(rows: Floats, limit: int) -> tuple[NDArray[np.int8], Floats]:
    """Return the rows as small integers, and the scale of each row."""
    rows = np.asarray(rows, np.float32)
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / limit
    return (rows / scales[:, None]).round().astype(np.int8), scales
