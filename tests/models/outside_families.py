"""Two families that Wordgate does not have, written as a contributor would write them."""

from wordgate.models.families.llama import Llama
from wordgate.models.families.t5 import T5


class SeedOss(Llama):
    title = "Seed-OSS"


class MT5(T5):
    title = "mT5"

    def output_scale(self, config):
        return 1.0
