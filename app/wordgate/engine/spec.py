"""What a converted model's folder holds. Importing this does not import torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

# Raise this whenever a converted folder would come out differently; old folders are then rebuilt.
FORMAT_VERSION = 3
SPEC_FILE = "spec.json"
EMBEDDING_FILE = "embedding.npy"
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class ModelSpec:
    family: str
    encoder_layers: int
    decoder_layers: int
    encoder_heads: int
    decoder_heads: int
    activation: str
    gated: bool
    norm_epsilon: float
    embedding_scale: float
    max_positions: int
    start_token: int
    end_token: int
    pad_token: int
    length_penalty: float
    early_stopping: bool | str

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / SPEC_FILE).read_text()))
