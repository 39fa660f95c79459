"""A generator in floats on its device: its type, its kernels, and its weights, which transformers can share."""

from collections.abc import Iterator

import torch
from torch import Tensor

from wordgate.core.errors import ModelError
from wordgate.engine.backends.cuda.kernels import CudaKernels
from wordgate.engine.backends.torch_ops import FloatKernels, Kernels
from wordgate.engine.causal.device_sampler import DeviceRunner
from wordgate.engine.causal.model import CausalModel
from wordgate.engine.causal.runner import CausalRunner
from wordgate.engine.spec import CheckpointLayout, DecoderShape
from wordgate.engine.weights import Embedding, ModelWeights

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}


def find_device(name: str) -> torch.device:
    """`name` is cpu or cuda. Raises ModelError."""
    if name == "cuda" and not torch.cuda.is_available():
        raise ModelError(
            f"torch {torch.__version__} cannot use the GPU. Install a CUDA build of it that suits the driver, "
            "or set WORDGATE_GENERATE_DEVICE=cpu."
        )
    return torch.device("cuda", 0) if name == "cuda" else torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    """Cards before Ampere only emulate it, and lack its attention kernels."""
    return device.type != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)


def free_gpu_bytes() -> int:
    """With what torch's allocator kept from loading given back."""
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


class ResidentWeights(ModelWeights):
    """All on the device before the model is built, so that its KV cache can take what they really leave."""

    def __init__(self, layout: CheckpointLayout, table: Tensor) -> None:
        self.layout, self.table = layout, table
        self.dtype, self.device = table.dtype, table.device
        self.modules = {"embed_tokens": {"weight": table}}

    @property
    def missing(self) -> list[str]:
        return [name for name in self.layout.origins if name not in self.modules]

    def embedding(self) -> Embedding:
        table = self.table
        return lambda tokens: table[torch.as_tensor(tokens, device=table.device)]

    def module(self, name: str) -> dict[str, Tensor]:
        return self.modules[name]

    def unstacked(self) -> Iterator[tuple[str, Tensor]]:
        """By the checkpoint's names. Each is a view, unless something was folded into it, as into Gemma's norms."""
        for name, origin in self.layout.origins.items():
            for kind, stacked in self.modules[name].items():
                names = [f"{module}.{kind}" for module in origin.modules]
                first, *others = stacked.split([self.layout.shapes[each][0] for each in names])
                if origin.offset:
                    first = first.float() - origin.offset
                if origin.first_scale != 1:
                    first = first / origin.first_scale
                yield from zip(names, (first, *others), strict=True)


def float_kernels(dtype: torch.dtype, device: torch.device) -> Kernels:
    """Half precision takes the GPU's code on a CPU too, which is how that code is tested."""
    is_plain = dtype == torch.float32 and device.type == "cpu"
    return FloatKernels(dtype, device) if is_plain else CudaKernels(dtype, device)


def build_model(
    shape: DecoderShape, weights: ResidentWeights, kernels: Kernels, blocks: int
) -> tuple[CausalModel, CausalRunner | DeviceRunner]:
    model = CausalModel(shape, weights, kernels, blocks)
    for _ in range(shape.layers):
        model.load_layer()
    return model, DeviceRunner(model) if isinstance(kernels, CudaKernels) else CausalRunner(model)
