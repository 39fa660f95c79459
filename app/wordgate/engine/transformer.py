"""A pre-norm encoder-decoder Transformer over unpadded rows. M2M100 and T5 are both converted to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from wordgate.engine.embedding import Embedding
from wordgate.engine.kernels import AttentionPlan, Kernels, Linear, Norm, Weights
from wordgate.engine.spec import EMBEDDING_FILE, WEIGHTS_FILE, ModelSpec
from wordgate.errors import ModelError

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


class _Loader:
    def __init__(self, path: Path, spec: ModelSpec, kernels: Kernels) -> None:
        self._path, self._spec, self._kernels = path, spec, kernels
        with safe_open(path, "pt") as file:
            self._names, self._inputs = set(file.keys()), file.metadata()

    def tensor(self, name: str) -> Tensor:
        # Opened afresh and copied, so that the file's pages do not stay mapped beside the packed weights.
        with safe_open(self._path, "pt") as file:
            tensor: Tensor = file.get_tensor(name)
            return tensor.clone()

    def optional(self, name: str) -> Tensor | None:
        return self.tensor(name) if name in self._names else None

    def norm(self, name: str) -> Norm:
        return Norm(self.tensor(f"{name}.weight"), self.optional(f"{name}.bias"), self._spec.norm_epsilon)

    def linear(self, name: str) -> Linear:
        scales, bias = self.optional(f"{name}.scales"), self.optional(f"{name}.bias")
        return self._kernels.linear(Weights(self.tensor(f"{name}.weight"), int(self._inputs[name]), scales, bias))


class _Block:
    """A residual branch: normalize, project in, (attend or activate), project out."""

    def __init__(self, loader: _Loader, name: str) -> None:
        self.norm = loader.norm(f"{name}.norm")
        self.into, self.out = loader.linear(f"{name}.into"), loader.linear(f"{name}.out")


class _Layer:
    def __init__(self, loader: _Loader, name: str) -> None:
        self.attention = _Block(loader, f"{name}.attention")
        self.feed_forward = _Block(loader, f"{name}.feed_forward")


class _DecoderLayer(_Layer):
    def __init__(self, loader: _Loader, name: str) -> None:
        super().__init__(loader, name)
        self.cross = _Block(loader, f"{name}.cross")
        self.source_keys = loader.linear(f"{name}.source_keys")
        self.source_values = loader.linear(f"{name}.source_values")


@dataclass(frozen=True)
class DecoderRows:
    """One new token for each row of a decoding step."""

    tokens: Sequence[int]
    histories: Sequence[Sequence[int]]  # a row's slots from the first token on; the last is written now
    sources: Sequence[Sequence[int]]  # each sentence's source slots
    row_counts: Sequence[int]  # each sentence's number of rows
    predicting: Sequence[int]  # the rows whose next token is wanted


class Transformer:
    """Keys and values live in `slots` slots of memory, one token each; the caller hands them out."""

    def __init__(self, folder: Path, kernels: Kernels, slots: int) -> None:
        self.spec = spec = ModelSpec.read(folder)
        if spec.activation not in ACTIVATIONS:
            raise ModelError(f"The activation {spec.activation!r} is not supported. Choose another model.")
        self.kernels = kernels
        loader = _Loader(folder / WEIGHTS_FILE, spec, kernels)
        self._embedding = Embedding(folder / EMBEDDING_FILE, spec.embedding_scale)
        self.output = loader.linear("output")
        self._positions = loader.optional("positions.weight")
        self._encoder_bias = loader.optional("encoder.distances.weight")
        self._decoder_bias = loader.optional("decoder.distances.weight")
        self._encoder_norm, self.decoder_norm = loader.norm("encoder.norm"), loader.norm("decoder.norm")
        self._encoder = [_Layer(loader, f"encoder.{i}") for i in range(spec.encoder_layers)]
        self._decoder = [_DecoderLayer(loader, f"decoder.{i}") for i in range(spec.decoder_layers)]
        # Pages become resident only when their slots are first used.
        self._memory = [
            torch.empty(slots, 2 * layer.source_keys.outputs, dtype=kernels.memory_dtype) for layer in self._decoder
        ]

    def encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> None:
        """Encode sentences, and store what the decoder needs of each token in its slot."""
        positions = [position for source in sources for position in range(len(source))]
        starts = [row for row, position in enumerate(positions) if position == 0]
        rows = [range(start, start + len(source)) for start, source in zip(starts, sources, strict=True)]
        plan = AttentionPlan(rows, [len(source) for source in sources], positions)
        x = self._embed(list(chain(*sources)), plan.row_positions)
        for layer in self._encoder:
            queries, stored = self._project(layer.attention, x)
            attended = self.kernels.attend(queries, stored, plan, self.spec.encoder_heads, self._encoder_bias)
            layer.attention.out(attended, add_to=x)
            self._feed_forward(layer.feed_forward, x)
        x, targets = self._encoder_norm(x), torch.tensor(slots)
        for decoder_layer, memory in zip(self._decoder, self._memory, strict=True):
            # Rounding noise in these keys can move attention to a neighbouring word, which drops or doubles one.
            stored = torch.cat([decoder_layer.source_keys.precisely(x), decoder_layer.source_values(x)], 1)
            memory.index_copy_(0, targets, stored.to(memory.dtype))

    def decode(self, rows: DecoderRows) -> Tensor:
        """Return the last layer's predicting rows, for `output` with `decoder_norm`."""
        positions = [len(history) - 1 for history in rows.histories]
        own = AttentionPlan(rows.histories, [1] * len(positions), positions)
        cross = AttentionPlan(rows.sources, rows.row_counts, positions)
        targets, heads = torch.tensor([history[-1] for history in rows.histories]), self.spec.decoder_heads
        x = self._embed(rows.tokens, own.row_positions)
        for layer, memory in zip(self._decoder, self._memory, strict=True):
            queries, stored = self._project(layer.attention, x)
            memory.index_copy_(0, targets, stored)
            layer.attention.out(self.kernels.attend(queries, memory, own, heads, self._decoder_bias), add_to=x)
            queries = layer.cross.into(x, layer.cross.norm)
            layer.cross.out(self.kernels.attend(queries, memory, cross, heads, None), add_to=x)
            self._feed_forward(layer.feed_forward, x)
        return x[torch.tensor(rows.predicting)]

    def _embed(self, tokens: Sequence[int], positions: Tensor) -> Tensor:
        x = self._embedding(tokens)
        if self._positions is not None:
            x += self._positions[positions] * (torch.tensor(tokens) != self.spec.pad_token)[:, None]
        return x

    def _project(self, block: _Block, x: Tensor) -> tuple[Tensor, Tensor]:
        queries, stored = block.into(x, block.norm).tensor_split([block.out.inputs], 1)
        return queries, stored.to(self.kernels.memory_dtype).contiguous()

    def _feed_forward(self, block: _Block, x: Tensor) -> None:
        activate = ACTIVATIONS[self.spec.activation]
        if self.spec.gated:
            gate, value = block.into(x, block.norm).chunk(2, 1)
            hidden = activate(gate) * value
        elif activate is F.relu:
            hidden = block.into(x, block.norm, relu=True)
        else:
            hidden = activate(block.into(x, block.norm))
        block.out(hidden, add_to=x)
