"""Arm's real instructions, under QEMU. test_kernels.py runs every kernel, but on stand-ins for the intrinsics."""

import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support.helpers import need
from wordgate.engine.backends.native.instruction_sets import COMMON_FLAGS, INSTRUCTION_SETS, SOURCES
from wordgate.engine.backends.native.structures import Layer
from wordgate.engine.backends.packing import pack
from wordgate.engine.backends.quantize import dequantize, quantize

ARM_SETS = [isa for isa in INSTRUCTION_SETS if isa.machine == "aarch64"]
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="an Arm machine runs them itself")


@pytest.mark.parametrize("isa", ARM_SETS, ids=lambda isa: isa.name)
def test_products(isa, tmp_path):
    compiler, emulator = (need(shutil.which(name), name) for name in ("aarch64-linux-gnu-gcc", "qemu-aarch64"))
    flags = [*COMMON_FLAGS.replace("-shared", "-static").split(), *isa.flags.split(), f"-DISA_{isa.name.upper()}"]
    sources = [SOURCES / f"{name}.c" for name in ("input", "linear", "product", "threads")]
    program = Path(__file__).with_name("product_program.c")
    subprocess.run([compiler, *flags, f"-I{SOURCES}", program, *sources, "-o", tmp_path / "product", "-lm"], check=True)
    torch.manual_seed(0)
    for bits in (8, 5, 4):
        (values, scales), bias = quantize(torch.randn(45, 100), bits=bits), torch.randn(45)
        layer = Layer.of(pack(values.numpy(), scales.numpy(), 100, bias.numpy(), bits=bits))
        weights, padded_scales, padded_bias, signs, _, levels, *_ = layer.held
        for rows in (*range(1, 8), 20):
            x, sizes = torch.randn(rows, 100), np.array([rows, 100, 45, bits], np.int32)
            arrays = sizes, weights, padded_scales, padded_bias, signs, levels, x.numpy()
            parts = [b"" if array is None else array.tobytes() for array in arrays]
            given = b"".join(len(part).to_bytes(4, "little") + part for part in parts)
            written = subprocess.check_output([emulator, "-cpu", "max", tmp_path / "product"], input=given)
            found = torch.frombuffer(bytearray(written), dtype=torch.float32).view(rows, 45)
            torch.testing.assert_close(found, x @ dequantize(values, scales, 100).T + bias, atol=0.01, rtol=0)
