"""The GPU's step. It runs on the CPU everywhere, and on a card too where there is one."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModelForCausalLM

from tests.engine.test_llama import DEVICES, METRICS, random_tokens
from tests.support import tiny_generators, tiny_llamas
from wordgate.engine.backends.cuda.kernels import CudaKernels
from wordgate.engine.backends.paged_attention import Heads, QkNorm
from wordgate.engine.backends.torch_ops import Kernels
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.device_sampler import DeviceRunner
from wordgate.engine.causal.model import CausalModel
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.scheduler import CausalScheduler
from wordgate.engine.causal.streams import Stream
from wordgate.engine.engine import Engine
from wordgate.engine.paging import Chunk
from wordgate.engine.spec import CheckpointLayout, DecoderShape, GeneratorSpec, LayerAttention
from wordgate.engine.weights import CheckpointWeights
from wordgate.models.convert import describe_generator

SIZE = 16
TOLERANCES = {torch.float32: 1e-4, torch.float16: 0.005, torch.bfloat16: 0.03}


class Attention:
    """One layer's, over a cache that starts full of NaN."""

    def __init__(self, kernels, dtype, kv_heads=2, window=None, scale=None, norm=None, blocks=60):
        self.kernels, self.dtype, self.width = kernels, dtype, (4 + 2 * kv_heads) * SIZE
        kind = LayerAttention(tuple(0.5**i for i in range(SIZE // 2)), 1.1, window)
        self.shape = DecoderShape(4, kv_heads, SIZE, 1e-6, [kind])
        self.kinds = [(torch.tensor(kind.frequencies, device=kernels.device), kind)]
        weights = [torch.linspace(*ends, SIZE).bfloat16().to(kernels.device, dtype) for ends in ((0.5, 2), (1.5, 0.2))]
        qk_norm = norm and QkNorm(*weights, 1e-6, norm == "after_rope")
        self.attend = kernels.paged_attention(Heads(4, kv_heads, SIZE, scale, qk_norm), blocks)
        self.attend._kv_cache.fill_(torch.nan)

    def plan(self, chunks):
        return self.kernels.plan(chunks, self.shape, self.kinds).metadata[0]

    def __call__(self, projected, chunks):
        return self.attend(projected.to(self.kernels.device, self.dtype, copy=True), self.plan(chunks)).float().cpu()


def cuda_attention(dtype=torch.float16, device="cpu", **options):
    return Attention(CudaKernels(dtype, torch.device(device)), dtype, **options)


def error(found, expected):
    return ((found - expected).norm(dim=1) / expected.norm(dim=1)).max()


def scattered_steps():
    """Prompts in pieces beside decoding rows, across the ends of blocks and segments. Two share their first blocks."""
    blocks = np.random.default_rng(0).permutation(60).tolist()
    tables = {"long": blocks[:14], "fork": blocks[:4] + blocks[14:20], "short": blocks[20:25], "new": blocks[25:27]}
    done = Counter(fork=64)
    for counts in [
        {"long": 70, "short": 1},
        {"short": 61, "long": 57, "fork": 1},
        *[{"long": 1, "fork": 1, "short": 1}] * 4,
        {"fork": 30, "long": 1, "new": 2, "short": 1},
        {"long": 80},
        {"new": 1, "long": 1},
        {"long": 1},
    ]:
        yield [Chunk([0] * count, done[name], tables[name], True) for name, count in counts.items()]
        done.update(counts)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kv_heads": 4, "window": 65, "scale": 0.4},
        {"kv_heads": 1, "window": 7, "norm": "before_rope"},
        {"window": 64, "norm": "after_rope"},
    ],
    ids=str,
)
def test_attention_equals_the_reference(device, dtype, options):
    ours, reference = cuda_attention(dtype, device, **options), Attention(Kernels(), torch.float32, **options)
    seed = torch.Generator().manual_seed(0)
    for chunks in scattered_steps():
        projected = torch.randn(sum(len(chunk.tokens) for chunk in chunks), ours.width, generator=seed).to(dtype)
        assert error(ours(projected, chunks), reference(projected, chunks)) < TOLERANCES[dtype]


def test_more_keys_than_attend_together(monkeypatch):
    monkeypatch.setattr("wordgate.engine.backends.cuda.plan.SCORES_TOGETHER", 800)
    assert len(cuda_attention().plan(list(scattered_steps())[2]).decodes) == 2
    test_attention_equals_the_reference("cpu", torch.float32, {})


@pytest.mark.parametrize("device", DEVICES)
def test_scores_may_pass_the_range_of_fp16_and_a_broken_stream_spoils_no_other(device):
    ours, reference = cuda_attention(device=device), Attention(Kernels(), torch.float32)
    projected = torch.randn(4, 2, 8, SIZE, generator=torch.Generator().manual_seed(0)).half()
    projected[:, :, :6] = 300
    projected[:, 0] = torch.nan
    for position, rows in enumerate(projected.flatten(2)):
        chunks = [Chunk([0], position, [block], True) for block in (0, 1)]
        assert error(ours(rows, chunks)[1:], reference(rows, chunks)[1:]) < 0.005


class Recording(TorchDispatchMode):
    """Notes what would be a launch or a transfer, and refuses to mix devices."""

    def __init__(self):
        super().__init__()
        self.launches, self.transfers, self.largest = [], [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        inputs = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        devices = {each.device.type for each in inputs}
        assert len(devices) < 2, f"{operation} mixes devices"
        if devices == {"meta"} and (kwargs or {}).get("device") == torch.device("cpu"):
            self.transfers.append(("down", inputs[0].nbytes))
            return torch.zeros(inputs[0].shape, dtype=inputs[0].dtype)
        result = operation(*args, **kwargs or {})
        outputs = [each for each in tree_leaves(result) if isinstance(each, torch.Tensor)]
        if devices == {"cpu"} and outputs and outputs[0].is_meta:
            self.transfers.append(("up", inputs[0].nbytes))
        elif not operation.is_view:
            self.launches.append(operation.overloadpacket.__name__)
            if not operation._schema.is_mutable:
                self.largest = max([self.largest, *(each.numel() for each in outputs)])
        return result


def decode_on_meta(lengths, blocks):
    """The meta device has no values, so whatever would wait for one fails there."""
    attention = cuda_attention(device="meta", blocks=blocks)
    metadata = attention.plan([Chunk([0], length - 1, range(blocks), True) for length in lengths])
    projected = torch.empty(len(lengths), attention.width, dtype=torch.float16, device="meta")
    with Recording() as recording:
        attention.attend(projected, metadata)
    return recording


def test_decoding_copies_no_keys_and_its_launches_are_few_whatever_the_streams():
    few, many = decode_on_meta([100, 3], 200), decode_on_meta([3000] + [100] * 63, 200)
    assert few.launches == many.launches
    assert len(many.launches) <= 16
    assert many.largest < (3000 + 6300) * 2 * SIZE / 4  # a quarter of the keys alone
    assert decode_on_meta([100, 3], 20_000).largest == few.largest


@pytest.fixture(scope="module", params=["llama3", "unusual", *tiny_generators.CONFIGS])
def checkpoint(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param in tiny_generators.CONFIGS:
        tiny_generators.write_generator(folder, request.param)
    else:
        getattr(tiny_llamas, f"write_{request.param}")(folder)
    (folder / "about").mkdir()
    describe_generator(folder, folder / "about")
    return folder


def load(checkpoint, dtype, device):
    class Weights(CheckpointWeights):
        def _tensor(self, name):
            return super()._tensor(name).to(device)  # checked on the CPU, since meta has no values

        def _tied_head_or_tensor(self, name):
            return self.table if name == self._head_name else self._tensor(name)

    about = checkpoint / "about"
    weights = Weights(checkpoint, CheckpointLayout.read(about), dtype, torch.device("cpu"))
    shape = GeneratorSpec.read(about).shape
    model = CausalModel(shape, weights, CudaKernels(dtype, torch.device(device)), 16)
    for _ in range(shape.layers):
        model.load_layer()
    return model


def test_a_step_sends_its_indices_up_once_and_waits_for_nothing(checkpoint):
    model = load(checkpoint, torch.bfloat16, "meta")
    decoding = [Chunk([5], 20, [0, 1], True), Chunk([6], 3, [2], True)]
    prefilling = [Chunk([7] * 9, 0, [3], False), Chunk([8] * 5, 16, [0, 4], True)]
    for chunks in (decoding, prefilling + decoding, prefilling[:1]):
        with Recording() as recording:
            logits = model(chunks)
        assert len(logits) == sum(chunk.predicts for chunk in chunks)
        assert [way for way, _ in recording.transfers] == ["up"]
        # With Triton installed, torch compiles some batched products at run time.
        assert chunks is not decoding or "bmm" not in recording.launches


@pytest.mark.parametrize("device", DEVICES)
def test_streams_in_half_precision_follow_transformers(checkpoint, device, monkeypatch):
    is_bf16 = GeneratorSpec.read(checkpoint / "about").half_precision == "bf16"
    dtype, nats = (torch.bfloat16, 0.4) if is_bf16 else (torch.float16, 0.05)
    monkeypatch.setattr("wordgate.engine.causal.scheduler.RESERVED_NEW_TOKENS", 4)  # so that some must give way
    engine = Engine(CausalScheduler(BlockPool(14), 8, 40), DeviceRunner(load(checkpoint, dtype, device)), METRICS)
    sizes = ((48, 3), (0, 1), (48, 0), (35, 40), (0, 9))
    prompts = [random_tokens(shared) + random_tokens(own, own) for shared, own in sizes]
    outputs = [[] for _ in prompts]
    for prompt, output in zip(prompts, outputs, strict=True):
        engine.add(Stream(prompt, 24, Sampler(SamplingParams(top_logprobs=0), prompt), output.append, METRICS))
        engine.step()
    while engine.busy:
        engine.step()
    theirs = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=dtype)
    for prompt, output in zip(prompts, outputs, strict=True):
        tokens = [token.id for token in output]
        with torch.no_grad():
            logprobs = theirs(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].float().log_softmax(1)
        expected = logprobs[range(24), tokens]
        # Rounding may decide a near tie either way.
        assert (logprobs.amax(1) - expected).max() < nats
        assert [token.logprobs.chosen for token in output] == pytest.approx(expected.tolist(), abs=nats)
