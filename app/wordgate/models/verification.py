"""Convert a translator, and compare it as it will be served with a float reference. Importing this imports torch.

The engine translates a few probes. Both then score those translations, teacher-forced, so that one near tie cannot
set them on different courses. Only one of the two models is in memory at a time.
"""

import logging
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from wordgate.engine.backends.select import AnyKernels, choose_kernels
from wordgate.engine.seq2seq.beam_search import Output, Task
from wordgate.engine.seq2seq.loading import load_model, runner_for
from wordgate.engine.seq2seq.model import DecoderRows, Seq2SeqModel
from wordgate.engine.seq2seq.scheduler import Batch
from wordgate.engine.seq2seq.shortlist import SHORTLIST_FILE, Shortlist
from wordgate.engine.spec import ModelSpec
from wordgate.models.families import translator_family
from wordgate.models.families.firefox.family import FAMILY as FIREFOX
from wordgate.models.families.firefox.family import FirefoxTokenizer
from wordgate.models.tokenizers import Tokenizer
from wordgate.models.verdict import Verdict

log = logging.getLogger(__name__)

ENGLISH = (
    "Thank you very much.",
    "The house is small.",
    "Where is the train station?",
    "My sister has two children.",
    "We cannot open the door today.",
    "She said that the water was too cold to drink.",
)
# A model that does not read English gets sentences of its own commonest words.
PROBE_WORDS, SEARCHED_TOKENS = (2, 3, 3, 4, 4, 5, 5, 6), 4000
MOST_SOURCE_TOKENS, SPARE_OUTPUT_TOKENS = 16, 10
# In nats: a choice this much less likely than the reference's own is no near tie.
CLEAR_MARGIN = 3.0
# In nats: an end token that is always this far below every other has been put out of reach.
UNREACHABLE_MARGIN = 5.0
# In nats below the median token: one that a checkpoint has switched off.
SWITCHED_OFF = 50.0
# A shortlist that bars more of the words that the model would choose belongs to another model, or was misread.
MOST_BARRED_SHARE, FEWEST_WORDS_TO_JUDGE = 2 / 3, 8


@dataclass(frozen=True)
class Differences:
    """Over all teacher-forced steps."""

    logit_error: float  # relative to the logits' spread; it also tells where every token is about as likely
    moved_probability: float  # the mean total variation distance
    wrong_choices: float  # the share of steps at which the search took a token that is clearly not the reference's

    def is_within(self, limits: "Differences") -> bool:
        """Not if any is NaN."""
        return all(value <= getattr(limits, name) for name, value in asdict(self).items())


LIMITS = {"int8": Differences(0.2, 0.1, 0.05), "fp32": Differences(0.01, 0.01, 0.0)}
# What rounding to int8 usually comes to. Between this and the limit, only fp32 can tell rounding from a misreading.
USUAL = Differences(0.05, 0.025, 0.0)
# Beyond this size, a copy in fp32 takes too much time and disk to be made only for that.
MOST_PARAMETERS_TO_RECHECK = 300_000_000


@dataclass(frozen=True)
class _Probe:
    task: Task
    inputs: tuple[int, ...]  # the decoder's: the start token, the forced ones, and all that it chose but the last
    chosen: tuple[int, ...]
    ended: bool
    logits: Tensor  # a row for each chosen token


@dataclass(frozen=True)
class Verifier:
    original: Path  # the model's own folder
    about: Path
    convert: Callable[[Path, str], None]  # into a folder, in a precision
    kernels: str
    library: Path | None

    def build(self, target: Path, precision: str) -> None:
        """Convert the model and judge it. If it fails, the verdict alone is left, and no later start tries again."""
        spec = ModelSpec.read(self.about)
        verdict = self._try(spec, target, precision)
        if verdict.is_doubtful and spec.parameters <= MOST_PARAMETERS_TO_RECHECK:
            log.info("In int8 it is further from its float reference than is usual, so fp32 is checked too.")
            with TemporaryDirectory(dir=target) as scratch:
                exact = self._try(spec, Path(scratch), "fp32")
            if exact.failure:
                verdict = replace(exact, is_final=True)
        if verdict.failure:
            for path in target.iterdir():
                path.unlink()
        verdict.write(target)

    @torch.no_grad()
    def _try(self, spec: ModelSpec, target: Path, precision: str) -> Verdict:
        self.convert(target, precision)
        tasks = _tasks(translator_family(spec.family).tokenizer(self.about, spec), spec)
        probes = _serve(spec, target, choose_kernels(precision, self.kernels, self.library)[0], tasks)
        reference = _firefox_logits if spec.family == FIREFOX else _transformers_logits
        steps = reference(self.original, [probe.task.source for probe in probes], [probe.inputs for probe in probes])
        expected = [logits[len(probe.task.forced) :] for probe, logits in zip(probes, steps, strict=True)]
        verdict = _judge(probes, expected, spec, precision)
        if (barred := _barred_share(probes, target, spec)) > MOST_BARRED_SHARE:
            (target / SHORTLIST_FILE).unlink()
            return replace(verdict, shortlist_fault=f"bars {barred:.0%} of the words that the model would choose")
        return verdict


def _tasks(tokenizer: Tokenizer, spec: ModelSpec) -> list[Task]:
    source = "en" if "en" in tokenizer.targets else min(tokenizer.targets)
    others = tokenizer.targets[source] - {source} or tokenizer.targets[source]
    prompt, forced = tokenizer.prefixes(source, "de" if "de" in others else min(others))
    sentences = [tokenizer.encode(text) for text in ENGLISH]
    # A vocabulary that has to spell them out letter by letter is not of ordinary English.
    if source != "en" or sum(map(len, sentences)) > 2 * len(" ".join(ENGLISH).split()):
        words = cycle(list(islice(_common_words(tokenizer), sum(PROBE_WORDS))) or " ".join(ENGLISH).split())
        sentences = [tokenizer.encode(" ".join(islice(words, count)) + ".") for count in PROBE_WORDS]
    tasks = []
    for sentence in sentences:
        tokens = (*prompt, *sentence[:MOST_SOURCE_TOKENS], spec.end_token)[-spec.max_positions :]
        limit = min(2 * len(tokens) + SPARE_OUTPUT_TOKENS, spec.max_positions)
        tasks.append(Task(tokens, forced, 1, limit, use_shortlist=False))
    return tasks


def _common_words(tokenizer: Tokenizer) -> Iterator[str]:
    """Those that are one token of the source's vocabulary, which starts with the commonest."""
    spell = tokenizer.decode_source if isinstance(tokenizer, FirefoxTokenizer) else tokenizer.decode
    for token in range(SEARCHED_TOKENS):
        try:
            word = spell([token])
        except IndexError:  # past the end of a small vocabulary
            return
        if word.isalpha() and len(word.encode()) > 2 and tokenizer.encode(word) == [token]:
            yield word


def _serve(spec: ModelSpec, converted: Path, kernels: AnyKernels, tasks: list[Task]) -> list[_Probe]:
    slots = sum(task.max_slots for task in tasks)
    model = load_model(spec, converted, kernels, slots)
    runner = runner_for(model, slots)
    outputs: dict[Hashable, Output] = {}
    while len(outputs) < len(tasks):
        outputs |= runner.run(Batch({key: task for key, task in enumerate(tasks) if key not in outputs}))
    return [_score(model, task, outputs[key]) for key, task in enumerate(tasks)]


def _score(model: Seq2SeqModel, task: Task, output: Output) -> _Probe:
    spec = model.spec
    chosen = (*output.tokens, spec.end_token) if output.ended else output.tokens
    # transformers numbers the positions after a padding token in one way as it generates, and in another in one pass.
    if spec.positions_skip_pad and spec.pad_token in chosen:
        chosen = chosen[: chosen.index(spec.pad_token) + 1]
    inputs = (spec.start_token, *task.forced, *chosen[:-1])
    source_slots, steps = range(len(task.source)), range(len(inputs))
    histories = [range(len(source_slots), len(source_slots) + step + 1) for step in steps]
    model.encode([task.source], source_slots)
    logits = model.logits(DecoderRows(inputs, histories, [source_slots], [len(inputs)], steps[len(task.forced) :]))
    return _Probe(task, inputs, chosen, output.ended, torch.from_numpy(logits))


def _firefox_logits(folder: Path, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[Tensor]:
    from wordgate.models.families.firefox.reference import reference_logits

    return [torch.from_numpy(logits) for logits in reference_logits(folder, sources, targets)]


def _transformers_logits(
    folder: Path, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
) -> list[Tensor]:
    from wordgate.models.convert import load_translator

    def padded(rows: Sequence[Sequence[int]]) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True)

    mask = padded([[1] * len(source) for source in sources])
    batch = load_translator(folder)(padded(sources), mask, decoder_input_ids=padded(targets), use_cache=False)
    return [logits[: len(target)] for logits, target in zip(batch.logits, targets, strict=True)]


def _judge(probes: list[_Probe], expected: list[Tensor], spec: ModelSpec, precision: str) -> Verdict:
    # Banned tokens are never chosen, and the engine may have taken their scores away.
    for logits in (*expected, *(probe.logits for probe in probes)):
        logits[:, spec.banned_tokens] = -math.inf
    found, ended = _differences(probes, expected), sum(probe.ended for probe in probes)
    measures = asdict(found) | {"sentences": len(probes), "ended": ended}
    if not found.is_within(LIMITS[precision]):
        failure = (
            f"differs in {precision} from its float reference (its logits are {found.logit_error:.0%} off, "
            f"{found.moved_probability:.0%} of the probability moves, and {found.wrong_choices:.0%} of its tokens "
            "are clearly wrong)"
        )
        return Verdict(failure, measures=measures)

    # A sentence has one last step, so a fault in only those hardly shows in the means.
    pairs = zip(probes, expected, strict=True)
    overrun = sum(_would_end(logits, spec.end_token) for probe, logits in pairs if not probe.ended)
    if 2 * overrun >= len(probes):
        failure = f"runs on in {precision} where its float reference ends {overrun} test sentences"
        return Verdict(failure, measures=measures)
    passed = Verdict(is_doubtful=not found.is_within(USUAL), measures=measures)
    if 2 * ended >= len(probes):
        return _unless_deaf(passed, probes, spec)

    endless = f"ends only {ended} of {len(probes)} test sentences, and its float reference does no better"
    # Firefox's reference reads the file as the engine does, so it would share a wrong reading. transformers does not:
    # a checkpoint that rambles there too is only a poor one, unless it cannot end at all.
    if spec.family == FIREFOX:
        is_refused = 4 * ended < len(probes)
    else:
        is_refused = all(_cannot_end(logits, spec.end_token) for logits in expected)
    if is_refused:
        return Verdict(endless, is_final=True, measures=measures)
    return replace(passed, warning=endless)


def _unless_deaf(passed: Verdict, probes: list[_Probe], spec: ModelSpec) -> Verdict:
    """A model that ignores its source may still end every sentence."""
    if len({probe.chosen for probe in probes}) > 1 or len({probe.task.source for probe in probes}) == 1:
        return passed
    is_empty = probes[0].chosen == (spec.end_token,)
    fault = f"writes {'nothing' if is_empty else 'the same'} for all {len(probes)} test sentences"
    if is_empty and spec.family == FIREFOX:
        return Verdict(fault, is_final=True, measures=passed.measures)
    return replace(passed, warning=fault)


def _differences(probes: list[_Probe], expected: list[Tensor]) -> Differences:
    errors, moved, regrets = [], [], []
    for probe, logits in zip(probes, expected, strict=True):
        # A constant added to a row changes nothing. A token far below the rest must not pass for their spread.
        is_scored = (logits > logits.median(1, keepdim=True).values - SWITCHED_OFF).all(0)
        ours, theirs = (
            each[:, is_scored] - each[:, is_scored].mean(1, keepdim=True) for each in (probe.logits, logits)
        )
        errors.append((ours - theirs).norm(dim=1) / theirs.norm(dim=1).clamp_min(1e-6))
        moved.append((probe.logits.softmax(1) - logits.softmax(1)).abs().sum(1) / 2)
        regrets.append(logits.amax(1) - logits[range(len(logits)), probe.chosen])
    wrong = [(regret > CLEAR_MARGIN).float() for regret in regrets]
    return Differences(*(float(torch.cat(steps).mean()) for steps in (errors, moved, wrong)))


def _barred_share(probes: list[_Probe], converted: Path, spec: ModelSpec) -> float:
    """Of the tokens chosen without the shortlist, leaving out those that it allows in every sentence."""
    if not (shortlist := Shortlist.read(converted, probes[0].logits.shape[1], spec.end_token)):
        return 0.0
    always, is_barred = set(shortlist.tokens_for([spec.end_token])), []
    for probe in probes:
        allowed = set(shortlist.tokens_for(probe.task.source))
        is_barred += [token not in allowed for token in set(probe.chosen) - always]
    return sum(is_barred) / len(is_barred) if len(is_barred) >= FEWEST_WORDS_TO_JUDGE else 0.0


def _would_end(logits: Tensor, end_token: int) -> bool:
    return bool((logits.softmax(1)[:, end_token] > 0.9).any())


def _cannot_end(logits: Tensor, end_token: int) -> bool:
    others = logits.nan_to_num(neginf=math.inf)
    others[:, end_token] = math.inf
    return bool((logits[:, end_token] < others.amin(1) - UNREACHABLE_MARGIN).all())
