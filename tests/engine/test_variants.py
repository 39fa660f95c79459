"""Post-norm, the recurrent decoder, bans and shortlists, against the same maths written densely."""

import itertools
import weakref
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch
import torch.nn.functional as F

from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.backends.torch_ops import Kernels
from wordgate.engine.conversion import write_modules
from wordgate.engine.seq2seq.beam_search import Task
from wordgate.engine.seq2seq.loading import load_model, load_seq2seq
from wordgate.engine.seq2seq.model import DecoderRows
from wordgate.engine.seq2seq.runner import Seq2SeqRunner
from wordgate.engine.seq2seq.scheduler import SentenceRequest
from wordgate.engine.seq2seq.shortlist import SHORTLIST_FILE
from wordgate.engine.spec import ModelSpec
from wordgate.engine.table_file import TableFile

WIDTH, HEADS, SOURCE_TOKENS, TOKENS, END = 96, 2, 70, 60, 0
SPEC = ModelSpec(
    family="test",
    parameters=0,
    token_values=4 * WIDTH,
    encoder_layers=2,
    decoder_layers=2,
    encoder_heads=HEADS,
    decoder_heads=HEADS,
    activation="swish",
    gated=False,
    norm_epsilon=1e-6,
    embedding_scale=1.5,
    max_positions=32,
    start_token=END,
    end_token=END,
    pad_token=END,
    length_penalty=1.0,
    early_stopping=False,
    post_norm=True,
    recurrent_decoder=True,
    zero_start=True,
    positions_skip_pad=False,
)
SOURCES = [(5, 69, 7, END), (9, END), (11, 12, 13, 14, 15, 3, END)]


class Dense:
    def __init__(self):
        seed = torch.Generator().manual_seed(0)
        shapes = {"lm_head": (TOKENS, WIDTH)}
        for stack, i in itertools.product(("encoder", "decoder"), range(2)):
            layer = {"mlp.norm": (WIDTH,), "mlp.up_proj": (100, WIDTH), "mlp.down_proj": (WIDTH, 100)}
            if stack == "encoder":
                layer |= {"self_attn.norm": (WIDTH,), "self_attn.qkv_proj": (3 * WIDTH, WIDTH)}
                layer |= {"self_attn.o_proj": (WIDTH, WIDTH)}
            else:
                layer |= {"ssru.norm": (WIDTH,), "ssru.in_proj": (2 * WIDTH, WIDTH), "cross_attn.norm": (WIDTH,)}
                layer |= {f"cross_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"}
            shapes |= {f"{stack}.layers.{i}.{name}": shape for name, shape in layer.items()}
        self.modules = {
            name: {
                "weight": torch.randn(shape, generator=seed) / 14 + (len(shape) == 1),
                "bias": torch.randn(shape[0], generator=seed) / 8,
            }
            for name, shape in shapes.items()
        }
        for name, rows in {
            "embed_tokens": TOKENS,
            "encoder.embed_tokens": SOURCE_TOKENS,
            "embed_positions": 32,
        }.items():
            self.modules[name] = {"weight": torch.randn(rows, WIDTH, generator=seed)}

    def logits(self, source, target):
        positions = self.modules["embed_positions"]["weight"]
        memory = self.modules["encoder.embed_tokens"]["weight"][list(source)] * 1.5 + positions[: len(source)]
        for name in ("encoder.layers.0", "encoder.layers.1"):
            projected = self._linear(f"{name}.self_attn.qkv_proj", memory).chunk(3, 1)
            memory = self._mlp(name, self._attend(f"{name}.self_attn", memory, *projected))
        x = self.modules["embed_tokens"]["weight"][list(target)] * 1.5
        x[0] = 0
        x += positions[: len(target)]
        for name in ("decoder.layers.0", "decoder.layers.1"):
            cells = [torch.zeros(WIDTH)]
            for row in self._linear(f"{name}.ssru.in_proj", x):
                cells.append(row[:WIDTH].lerp(cells[-1], row[WIDTH:].sigmoid()))
            x = self._norm(f"{name}.ssru", x + torch.stack(cells[1:]).relu())
            inputs = {"q": x, "k": memory, "v": memory}
            projected = [self._linear(f"{name}.cross_attn.{part}_proj", rows) for part, rows in inputs.items()]
            x = self._mlp(name, self._attend(f"{name}.cross_attn", x, *projected))
        return self._linear("lm_head", x)

    def search(self, task, allowed=range(TOKENS), banned=(END,), renormalize=False):
        """Nothing may end, so the best of the last beams wins."""
        beams = [(0.0, (END, *task.forced))]
        while len(beams[0][1]) <= task.max_new_tokens:
            candidates = []
            for score, tokens in beams:
                choice = [t for t in allowed if not (renormalize and t in banned)]
                scores = self.logits(task.source, tokens)[-1, choice].log_softmax(0).tolist()
                candidates += [
                    (score + s, (*tokens, t)) for s, t in zip(scores, choice, strict=True) if t not in banned
                ]
            beams = sorted(candidates, reverse=True)[: task.num_beams]
        return beams[0][1][1 + len(task.forced) :]

    def _linear(self, name, x):
        return F.linear(x, **self.modules[name])

    def _norm(self, name, x):
        return F.layer_norm(x, [WIDTH], **self.modules[f"{name}.norm"], eps=1e-6)

    def _attend(self, name, x, *projected):
        heads = [part.unflatten(1, (HEADS, -1)).transpose(0, 1) for part in projected]
        attended = F.scaled_dot_product_attention(*heads, scale=1.0).transpose(0, 1).flatten(1)
        return self._norm(name, x + self._linear(f"{name}.o_proj", attended))

    def _mlp(self, name, x):
        hidden = F.silu(self._linear(f"{name}.mlp.up_proj", x))
        return self._norm(f"{name}.mlp", x + self._linear(f"{name}.mlp.down_proj", hidden))


DENSE = Dense()


def load(folder, precision="fp32", kernels=None, **changes):
    write_modules(DENSE.modules.items(), folder, precision)
    return load_model(replace(SPEC, **changes), folder, kernels or Kernels(), 256)


def logits(model, source, target):
    rows, source_slots = range(len(target)), range(len(source))
    model.encode([source], source_slots)
    histories = [range(len(source), len(source) + row + 1) for row in rows]
    return torch.from_numpy(model.logits(DecoderRows(target, histories, [source_slots], [len(rows)], rows)))


def endless(source, beams=1, forced=(), **options):
    return Task(source, forced, beams, 7, min_new_tokens=7, **options)


def run(model, tasks):
    """One task joins at each step."""
    runner, batch, outputs = Seq2SeqRunner(model, 256), {}, {}
    waiting = list(enumerate(tasks))
    while waiting or batch:
        batch |= [waiting.pop(0)] if waiting else []
        for key, output in runner.run(batch).items():
            outputs[key] = output.tokens
            del batch[key]
    return [outputs[key] for key in range(len(tasks))]


def write_shortlist(folder, targets=None):
    """Source token `i` allows two tokens of its own."""
    targets = np.arange(2 * SOURCE_TOKENS) % TOKENS if targets is None else targets
    offsets = 2 * np.arange(SOURCE_TOKENS + 1)
    np.savez(folder / SHORTLIST_FILE, frequent=np.arange(50, 58), offsets=offsets, targets=targets, shared=True)


def allowed_for(source):
    return sorted({END, *range(50, 58), *source, *((2 * token + i) % TOKENS for token in source for i in (0, 1))})


def test_embeddings_come_from_their_file_which_is_closed_with_them(tmp_path):
    table = torch.randn(9, 6).half()
    np.save(tmp_path / "embed_tokens.npy", table.numpy())
    embed = TableFile(tmp_path / "embed_tokens.npy")
    assert np.array_equal(embed([8, 0, 3, 3]), table[[8, 0, 3, 3]].float())
    for token in (-1, 9):
        with pytest.raises(IndexError, match="no row"):
            embed([token])
    del embed
    assert not [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))]


def test_logits(tmp_path):
    target = (END, 4, 9, END, 33)
    torch.testing.assert_close(logits(load(tmp_path), SOURCES[0], target), DENSE.logits(SOURCES[0], target))


@pytest.mark.sanitized
def test_int8_logits_are_close(tmp_path, int8_kernels):
    target = (END, 4, 9, END, 33)
    found, expected = logits(load(tmp_path, "int8", int8_kernels), SOURCES[0], target), DENSE.logits(SOURCES[0], target)
    assert (found - expected).norm() < 0.06 * expected.norm()


def test_each_beam_carries_its_own_cells(tmp_path):
    tasks = [endless(source, beams, forced) for source in SOURCES for beams, forced in ((1, ()), (3, ()), (2, (8, 9)))]
    assert run(load(tmp_path), tasks) == [DENSE.search(task) for task in tasks]


@pytest.mark.parametrize("renormalize", [False, True])
def test_banned_tokens(tmp_path, renormalize):
    tasks = [endless(source, beams) for source in SOURCES for beams in (1, 3)]
    banned = sorted({token for task in tasks for token in DENSE.search(task)})
    model = load(tmp_path, banned_tokens=banned, renormalize_logits=renormalize)
    assert run(model, tasks) == [DENSE.search(task, banned=(END, *banned), renormalize=renormalize) for task in tasks]


def test_each_sentence_keeps_to_its_own_shortlist_unless_it_opts_out(tmp_path):
    write_shortlist(tmp_path)
    tasks = [endless(s, beams, use_shortlist=use) for s in SOURCES[1:] for beams in (1, 2) for use in (True, False)]
    expected = [DENSE.search(task, allowed_for(task.source) if task.use_shortlist else range(TOKENS)) for task in tasks]
    assert run(load(tmp_path), tasks) == expected
    assert expected[0] != expected[1]


@pytest.mark.sanitized
def test_int8_shortlists_are_untouched_by_their_neighbours(tmp_path, int8_kernels):
    write_shortlist(tmp_path)
    model, tasks = load(tmp_path, "int8", int8_kernels), [endless(s, beams) for s in SOURCES[1:] for beams in (1, 2)]
    outputs = run(model, tasks)
    assert outputs == [run(model, [task])[0] for task in tasks]
    assert all(set(tokens) <= set(allowed_for(task.source)) for task, tokens in zip(tasks, outputs, strict=True))


def test_a_shortlist_for_a_larger_vocabulary_is_refused(tmp_path):
    write_shortlist(tmp_path, np.arange(2 * SOURCE_TOKENS))
    with pytest.raises(ModelError, match="does not have"):
        load(tmp_path)


def test_an_idle_model_holds_no_kv_cache_and_an_unloaded_one_nothing(tmp_path):
    write_modules(DENSE.modules.items(), tmp_path, "fp32")
    settings = Settings.from_environment({"WORDGATE_PRECISION": "fp32"})
    loaded, outputs = load_seq2seq(SPEC, tmp_path, None, settings, ModelMetrics("test")), []
    engine = loaded.engine
    model = weakref.ref(engine._engine._runner._model)

    def begin():
        engine.add(SentenceRequest(endless(SOURCES[0]), "caller", outputs.append))
        engine.step()

    def drain():
        while engine.busy:
            engine.step()

    begin()
    assert all(kv_cache.any() for *_, kv_cache in model()._sources)
    drain()
    assert not any(kv_cache.any() for *_, kv_cache in model()._sources)
    begin()
    loaded.unload()
    drain()
    assert model() is None
    begin()
    assert [output.tokens for output in outputs[:2]] == [DENSE.search(endless(SOURCES[0]))] * 2
    assert isinstance(outputs[2], ModelError)
