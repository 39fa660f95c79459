"""Every int8 route against plain fp32, including instruction sets that this processor lacks."""

import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from tests.support.helpers import need
from tests.support.native_ops import NativeOps
from wordgate.core.errors import ModelError
from wordgate.engine.backends import select, torch_routes
from wordgate.engine.backends.native import build
from wordgate.engine.backends.native.check import check
from wordgate.engine.backends.native.kernels import ACTIVATION_OPTIONS, PRECISE, NativeKernels
from wordgate.engine.backends.onednn import PortableKernels
from wordgate.engine.backends.packing import LEVELS
from wordgate.engine.backends.paged_attention import Heads, PagedMetadata, QkNorm
from wordgate.engine.backends.quantize import balance, dequantize, quantize
from wordgate.engine.backends.torch_ops import ACTIVATIONS, AttentionMetadata, Kernels, Norm, Weights
from wordgate.engine.paging import Chunk

PLAIN = Kernels()
SETS = {isa.name: isa for isa in build.INSTRUCTION_SETS}


@pytest.fixture(scope="module")
def strictly_compiled(tmp_path_factory):
    """Gives an instruction set's library, which is compiled once, with warnings as errors."""

    @cache
    def library(name):
        machine = SETS[name].machine
        compiler = "gcc" if machine == platform.machine() else f"{machine}-linux-gnu-gcc"
        path = tmp_path_factory.mktemp("kernels") / f"{name}.so"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CC", need(sys.platform == "linux" and shutil.which(compiler), f"{compiler} on Linux"))
            build.compile_library(name, [*SETS[name].flags.split(), "-Wall", "-Wextra", "-Werror"], path)
        return path

    return library


@pytest.fixture(
    scope="module", params=[*(pytest.param(name, marks=pytest.mark.sanitized) for name in SETS), "onednn", "portable"]
)
def kernels(request, strictly_compiled, tmp_path_factory):
    name = request.param
    if name not in SETS:
        try:
            return select.choose_kernels("int8", name, None)[0]
        except ModelError as error:
            need(False, f"working {name} operators: {error}")
    need(sys.platform == "linux" and shutil.which("gcc"), "gcc on Linux")
    flags = SETS[name].flags.split()
    if SETS[name] not in build.supported_instruction_sets():
        need(Path("/usr/include/simde").is_dir(), "SIMDe's headers (libsimde-dev)")
        flags = ["-O0", "-include", str(Path(__file__).with_name("emulated_intrinsics.h"))]
    elif "CC" not in os.environ:  # which the sanitizers' run sets
        return NativeOps(NativeKernels(strictly_compiled(name)))
    library = tmp_path_factory.mktemp("kernels") / f"{name}.so"
    build.compile_library(name, flags, library)
    return NativeOps(NativeKernels(library))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def layers(kernels, matrix, bias=None):
    """The layer under test, and an fp32 one with the same rounded weights."""
    (values, scales), inputs = quantize(matrix), matrix.shape[1]
    exact = PLAIN.linear(Weights(dequantize(values, scales, inputs), inputs, None, bias))
    return kernels.linear(Weights(values, inputs, scales, bias)), exact


def native_only(kernels):
    if not isinstance(kernels, NativeOps):
        pytest.skip("only the native kernels have this")


def worst_error(found, expected):
    return ((found - expected).norm(dim=1) / expected.norm(dim=1)).max()


@pytest.mark.parametrize(("inputs", "outputs"), [(64, 32), (100, 77), (1024, 45), (4096, 33)])
def test_products_of_every_shape(kernels, inputs, outputs):
    layer, exact = layers(kernels, torch.randn(outputs, inputs), torch.randn(outputs))
    for rows in (*range(1, 14), 61):
        x, residual = torch.randn(rows, inputs) * torch.logspace(-2, 3, rows)[:, None], torch.randn(rows, outputs)
        assert worst_error(layer(x), exact(x)) < 0.03
        assert worst_error(layer.precisely(x), exact(x)) < 0.0006
        for norm in (Norm(torch.randn(inputs), torch.randn(inputs), 1e-5), Norm(torch.randn(inputs), None, 1e-6)):
            found = layer(x, norm, relu=True, add_to=residual.clone())
            assert worst_error(found, exact(x, norm).relu() + residual) < 0.06


@pytest.mark.parametrize("period", [1, 2, 3, 4, 8, 32, 512])
def test_rows_built_to_overflow_do_not(kernels, period):
    columns = torch.arange(512)
    patterns = torch.stack([(columns % period < width).float() for width in (1, 2, 4)])
    extreme = dequantize(torch.cat([patterns, -patterns]), torch.ones(6), 512)
    layer, exact = layers(kernels, extreme)
    torch.testing.assert_close(layer(extreme), exact(extreme), rtol=0.03, atol=0.01)


@pytest.mark.parametrize("inputs", [64, 100, 192, 960, 1024, 4160])  # the last has more blocks than can be mixed
def test_balanced_products(kernels, inputs):
    sizes = torch.randn(inputs).mul(2).exp()
    matrix, bias, x = torch.randn(40, inputs) / sizes, torch.randn(40), torch.randn(13, inputs) * sizes
    input_scales = balance(matrix, x.square().mean(0))
    values, scales = quantize(matrix, input_scales)
    layer = kernels.linear(Weights(values, inputs, scales, bias, input_scales))
    assert worst_error(layer.precisely(x), x @ dequantize(values, scales, inputs, input_scales).T + bias) < 0.002
    exact = x @ matrix.T + bias
    assert worst_error(layer(x), exact) < worst_error(layers(kernels, matrix, bias)[0](x), exact) / 8


def test_a_loud_block_does_not_set_a_balanced_rows_scale(kernels):
    matrix, x, ones = torch.randn(40, 2560), torch.randn(8, 2560), torch.ones(2560)
    x[:, 640:704] *= 30
    values, scales = quantize(matrix, ones)
    found = kernels.linear(Weights(values, 2560, scales, None, ones))(x)
    assert worst_error(found, x @ dequantize(values, scales, 2560, ones).T) < 0.02


def test_channels_that_calibration_never_saw_stay_usable():
    matrix, squares = torch.randn(40, 256), torch.ones(256)
    matrix[:, :8], squares[4:32] = 0, 0
    x, input_scales = torch.randn(8, 256), balance(matrix, squares)
    assert worst_error(x @ dequantize(*quantize(matrix, input_scales), 256, input_scales).T, x @ matrix.T) < 0.02
    assert balance(torch.zeros(4, 64), torch.zeros(64)).eq(1).all()


def test_zeros_and_outliers(kernels):
    layer, exact = layers(kernels, torch.randn(40, 256))
    x = torch.randn(2, 256)
    x[0], x[1, 7] = 0, 500
    assert not layer(x)[0].any()
    assert worst_error(layer(x)[1:], exact(x)[1:]) < 0.03


@pytest.mark.parametrize(("heads", "size"), [(16, 64), (8, 48), (9, 32), (3, 16), (10, 128), (2, 10)])
def test_attention(kernels, heads, size):
    # The last groups have enough rows for the native kernels' other way, which the longest has too many keys for.
    key_counts, counts = (1, 33, 7, *range(2, 10), 17, 1, 129, 128), [1, 3, 2, *[1] * 8, 13, 12, 12, 18]
    slots = [torch.randperm(130)[:keys].tolist() for keys in key_counts]
    # Beams, whose histories part after so many slots.
    for shared in (1, 4, 13, 17):
        slots, counts = [*slots, list(range(18)), [*range(shared), *range(50 + shared, 68)]], [*counts, 1, 1]
    groups = [group for group, count in zip(slots, counts, strict=True) for _ in range(count)]
    positions = torch.randint(40, (len(groups),)).tolist()
    queries = (torch.randn(len(groups), 3 * heads * size) / size**0.5)[:, : heads * size]
    kv_cache, bias = torch.randn(131, 2 * heads * size).half(), torch.randn(heads, 301)
    kv_cache[130] = torch.nan
    found = kernels.attend(queries, kv_cache, AttentionMetadata(slots, counts, positions), heads, bias)
    for row, (group, position) in enumerate(zip(groups, positions, strict=True)):
        keys, values = kv_cache[group].float().view(-1, 2, heads, size).unbind(1)
        scores = torch.einsum("hd,khd->hk", queries[row].view(heads, size), keys)
        weights = (scores + bias[:, 150 - position : 150 - position + len(group)]).softmax(1)
        torch.testing.assert_close(found[row], torch.einsum("hk,khd->hd", weights, values).flatten(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("inputs", "outputs"), [(64, 32), (100, 77), (1024, 45)])
@pytest.mark.parametrize("bits", [4, 5])
def test_narrow_products_equal_those_of_their_levels(kernels, inputs, outputs, bits):
    native_only(kernels)
    matrix = torch.randn(outputs, inputs)
    matrix[:2] = dequantize(torch.tensor([[1.0], [-1.0]]).expand(2, inputs + -inputs % 64), torch.ones(2), inputs)
    values, scales = quantize(matrix, bits=bits)
    values[:2] = torch.tensor([[LEVELS[bits][-1]], [LEVELS[bits][0]]])  # the largest sums
    weights = Weights(values, inputs, scales, torch.randn(outputs))
    narrow, wide = kernels.linear(weights, bits=bits), kernels.linear(weights)
    for rows in (1, 2, 3, 4, 5, 13, 37):
        x = torch.cat([matrix[:1], torch.randn(rows - 1, inputs)])
        assert torch.equal(narrow(x), wide(x))
    assert worst_error(wide(x), x @ dequantize(values, scales, inputs).T + weights.bias) < 0.03


def test_the_check_at_each_start_passes(kernels):
    native_only(kernels)
    check(kernels.native)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_native_activations_equal_torchs(kernels, activation):
    native_only(kernels)
    layer, x = layers(kernels, torch.randn(40, 128))[0], torch.randn(5, 128) * torch.logspace(-1, 2, 5)[:, None]
    found = layer.run(x, None, ACTIVATION_OPTIONS[activation] | PRECISE)
    assert worst_error(found, layer.precisely(ACTIVATIONS[activation](x))) < 0.0002


def test_gated_products(kernels):
    layer, exact = layers(kernels, torch.randn(40, 100), torch.randn(40))
    x, residual = torch.randn(7, 200) * torch.logspace(-1, 2, 7)[:, None], torch.randn(7, 40)
    expected = exact(x[:, :100] * x[:, :100].sigmoid() * x[:, 100:]) + residual
    assert worst_error(layer.gated(x, residual), expected) < 0.03


@pytest.mark.parametrize("heads", [Heads(15, 5, 64), Heads(2, 2, 128), Heads(7, 1, 16), Heads(4, 2, 10)])
def test_causal_attention_in_pieces_over_scattered_blocks(kernels, heads):
    attend, frequencies = kernels.paged_attention(heads, 9), torch.rand(heads.size // 2)
    attend._kv_cache.fill_(torch.nan)
    tables, cuts = ([7, 0, 3], [5, 2], [8]), ([0, 20, 21, 40], [0, 1, 16, 17], [0, 1, 2, 3])
    inputs = [torch.randn(edges[-1], (heads.queries + 2 * heads.keys) * heads.size) for edges in cuts]
    found = []
    for turn in range(3):
        spans = [range(*edges[turn : turn + 2]) for edges in cuts]
        chunks = [Chunk(span, span.start, table, True) for span, table in zip(spans, tables, strict=True)]
        rows = torch.cat([whole[span] for whole, span in zip(inputs, spans, strict=True)])
        found.append(attend(rows, PagedMetadata(chunks, frequencies, 1.1)).split([len(span) for span in spans]))

    for whole, pieces in zip(inputs, zip(*found, strict=True), strict=True):
        split = whole.unflatten(1, (-1, heads.size)).transpose(0, 1).split([heads.queries, heads.keys, heads.keys])
        turns = torch.polar(torch.tensor(1.1), torch.arange(len(whole))[:, None] * frequencies)
        queries, keys = (torch.view_as_real(torch.complex(*x.chunk(2, 2)) * turns).flatten(2) for x in split[:2])
        expected = F.scaled_dot_product_attention(queries, keys, split[2], is_causal=True, enable_gqa=True)
        torch.testing.assert_close(torch.cat(pieces), expected.transpose(0, 1).flatten(1), atol=5e-3, rtol=0)


@pytest.mark.parametrize(
    ("window", "norm"), [(1, None), (16, "before"), (17, "after"), (21, None), (None, "after"), (999, "before")]
)
def test_attention_with_a_window_norms_and_a_scale(kernels, window, norm):
    frequencies, whole = torch.rand(16), torch.randn(70, 8 * 32)
    qk_norm = norm and QkNorm(torch.randn(32), torch.randn(32), 0.1, norm == "after")
    heads = Heads(4, 2, 32, 0.11, qk_norm)
    attend, plain = kernels.paged_attention(heads, 5), PLAIN.paged_attention(heads, 5)
    attend._kv_cache.fill_(torch.nan)
    for start, end in pairwise([0, 35, 36, 47, 48, 49, 69, 70]):
        step = PagedMetadata([Chunk(range(start, end), start, [3, 0, 4, 1, 2], True)], frequencies, 1.1, window)
        torch.testing.assert_close(attend(whole[start:end], step), plain(whole[start:end], step), atol=5e-3, rtol=0)


def test_blocks_before_the_window_are_not_read(kernels):
    native_only(kernels)
    attend, whole, frequencies = kernels.paged_attention(Heads(2, 1, 16), 3), torch.randn(40, 64), torch.rand(8)
    expected = attend(whole, PagedMetadata([Chunk(range(40), 0, [0, 1, 2], True)], frequencies, 1.0, 8))[-1:]
    attend._kv_cache[:32] = torch.nan
    found = attend(whole[-1:], PagedMetadata([Chunk([0], 39, [0, 1, 2], True)], frequencies, 1.0, 8))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("vocabulary", [17, 512, 9001])
def test_topk_logprobs(kernels, vocabulary):
    native_only(kernels)
    norm, x = Norm(torch.ones(64), None, 1e-6), torch.randn(14, 64)
    for bias in (torch.full([vocabulary], 300.0), torch.full([vocabulary], -300.0), torch.arange(vocabulary) / 9):
        layer, _ = layers(kernels, torch.randn(vocabulary, 64), bias)
        (scores, tokens), everything = layer.topk_logprobs(x, norm, 16), layer(x, norm).log_softmax(1)
        for found in (scores, everything.gather(1, tokens.long())):
            torch.testing.assert_close(found, everything.topk(16).values, atol=5e-4, rtol=0)


def test_tied_tokens_come_lowest_first_on_any_number_of_threads(kernels, monkeypatch):
    native_only(kernels)
    bias, tied = torch.zeros(9001), [15, 16, 300, 4000, 9000]
    bias[tied] = 1
    layer, _ = layers(kernels, torch.zeros(9001, 64), bias)
    found = []
    for threads in (1, 3):
        monkeypatch.setattr("wordgate.engine.backends.native.kernels.thread_count", lambda threads=threads: threads)
        scores, tokens = layer.topk_logprobs(torch.ones(2, 64), Norm(torch.ones(64), None, 1e-6), 7)
        assert tokens.tolist() == [[*tied, 0, 1]] * 2
        found.append(scores)
    assert torch.equal(*found)


def test_topk_among_a_subset_for_each_row(kernels):
    native_only(kernels)
    norm, x = Norm(torch.ones(100), None, 1e-6), torch.randn(5, 100)
    layer, _ = layers(kernels, torch.randn(701, 100), torch.randn(701))
    subsets = [torch.randperm(701)[:size].sort().values.int() for size in (4, 32, 33, 300, 701)]
    scores, tokens = layer.topk_among(x, norm, 4, subsets)
    for row, subset in enumerate(subsets):
        expected = layer(x, norm)[row, subset].log_softmax(0).topk(4)
        torch.testing.assert_close(scores[row], expected.values, atol=5e-4, rtol=0)
        assert tokens[row].tolist() == subset[expected.indices].tolist()


@pytest.mark.parametrize("name", SETS)
def test_each_instruction_set_compiles_without_warnings(name, strictly_compiled):
    assert strictly_compiled(name).stat().st_size


def test_onednn_keeps_to_seven_bits_without_vnni():
    if platform.machine() != "x86_64":
        pytest.skip("only x86 has these saturating instructions")
    script = "from wordgate.engine.backends.select import *; print(choose_kernels('int8', 'auto', None)[0].name)"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert "7-bit" in subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_routes_that_are_broken_or_wrong_are_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "wordgate.engine.backends.onednn.OnednnLinear.multiply", lambda self, x: torch.ones(len(x), self.outputs)
    )
    monkeypatch.setattr(torch_routes, "checked", torch_routes.checked.__wrapped__)
    kernels, notes = select.choose_kernels("int8", "auto", tmp_path / "missing.so")
    assert type(kernels) is PortableKernels
    assert [note.split()[1] for note in notes] == ["native", "onednn"]
    with pytest.raises(ModelError, match="WORDGATE_KERNELS"):
        select.choose_kernels("int8", "onednn", None)
