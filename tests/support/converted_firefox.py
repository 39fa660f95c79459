"""A Firefox model's folder on the engine, and shortlists for it."""

from itertools import accumulate

import numpy as np

from loadtest.stand_ins import firefox_files
from tests.support.engines import SLOTS, Ours
from wordgate.engine.backends.torch_ops import Kernels
from wordgate.engine.seq2seq.loading import load_model
from wordgate.engine.spec import ModelSpec
from wordgate.models.families.firefox.convert import convert, describe_translator
from wordgate.models.families.firefox.family import FirefoxTokenizer


class Converted(Ours):
    """In fp32, and unchecked, since a random model does not end its sentences."""

    def __init__(self, source):
        folder = source / "converted"
        folder.mkdir(exist_ok=True)
        describe_translator(source, folder)
        convert(source, folder, folder, "fp32")
        spec = ModelSpec.read(folder)
        self.model = load_model(spec, folder, Kernels(), SLOTS)
        self.tokenizer = FirefoxTokenizer(folder, spec)


def shortlist(frequent, lists):
    offsets = [0, *accumulate(map(len, lists))]
    header = [firefox_files.SHORTLIST_MAGIC, 0, frequent, 50, len(offsets), offsets[-1]]
    return np.array([*header, *offsets], "<u8").tobytes() + np.concatenate(lists).astype("<u4").tobytes()
