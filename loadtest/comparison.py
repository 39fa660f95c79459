"""The translation benchmark's table and plot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import median

from loadtest.counters import describe_shares
from loadtest.limits import Limits
from loadtest.reporting import print_table, spread
from loadtest.stand_ins.echo import describe, is_echo
from loadtest.workloads import Result, Workload

Runs = dict[tuple[str, int], list[Result]]
# By contender, so that one keeps its colour whichever others ran.
STYLES = {"Wordgate": "C0o", "Plain recipe": "C3s", "TorchServe": "C1^", "Triton": "C2v", "CTranslate2": "C4D"}


def report(work: Workload, runs: list[list[Result]], limits: Limits | None, references: Mapping[str, str] = {}) -> None:
    """A real model is scored against `references`, by source sentence. An echo model should copy."""
    grouped, beams = _group(runs), work.num_beams or 2
    references = {} if is_echo(work.model) else references
    search = f"beam {beams}" if beams > 1 else "greedy"
    print(f"\nWith {describe(work.model)}: {work.source} to {work.target}, {search}, cache off\n")
    header = ["Users", "Server", "Sentences", "Sentences/s", "Median, s", "p99, s", "Resident, GB", "Wordgate's lead"]
    rows = (
        [*_speed_cells(results, grouped["Wordgate", users or max(work.users)]), _quality(results, references)]
        for (_, users), results in sorted(grouped.items(), key=lambda item: item[0][1] or float("inf"))
    )
    print_table([*header, "chrF" if references else "Copied"], rows)
    print("", *_notes(work, grouped, limits), sep="\n", flush=True)


def _group(runs: list[list[Result]]) -> Runs:
    grouped: Runs = defaultdict(list)
    for result in (result for run in runs for result in run):
        grouped[result.name, result.users].append(result)
    return grouped


def _speed_cells(results: list[Result], ours: list[Result]) -> list[str]:
    first, outcomes = results[0], [result.outcome for result in results]
    leads = [own.outcome.per_s / each.per_s for own, each in zip(ours, outcomes, strict=True)]
    cells = [str(first.users or "All at once"), first.name, f"{len(first.sentences):,}"]
    cells.append(spread([each.per_s for each in outcomes]))
    for waits_s in ([each.median_s for each in outcomes], [each.p99_s for each in outcomes]):
        cells.append(f"{median(waits_s):.2f}" if first.users else "")
    cells.append(f"{max(result.peak_bytes for result in results) / 1e9:.2f}")
    return [*cells, "" if results is ours else spread(leads)]


def _quality(results: list[Result], references: Mapping[str, str]) -> str:
    """That of the worst run."""
    if not references:
        if not all(text.strip() for result in results for text in result.translations):
            raise RuntimeError(f"{results[0].name} gave empty answers.")
        return f"{min(result.copied for result in results)}/{len(results[0].sentences)}"
    from sacrebleu.metrics.chrf import CHRF

    expected = [[references[sentence] for sentence in results[0].sentences]]
    return f"{min(CHRF().corpus_score(result.translations, expected).score for result in results):.2f}"


def _notes(work: Workload, grouped: Runs, limits: Limits | None) -> Iterator[str]:
    most = max(work.users)
    yield f"- Wordgate: {grouped['Wordgate', most][0].layout}"
    if offline := grouped.get(("CTranslate2", 0)):
        yield f"- CTranslate2, all at once: {offline[0].layout}"
    for users in sorted({min(work.users), most}):
        rates = [result.rates for result in grouped["Wordgate", users]]
        yield describe_shares(f"Wordgate, {f'{users} users' if users > 1 else 'one user'}", rates, limits)


def draw(runs: list[list[Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    grouped = _group(runs)
    figure = Figure((7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, style in STYLES.items():
        loads = {users: results for (each, users), results in sorted(grouped.items()) if each == name and users}
        if not loads:
            continue
        rates = [[result.outcome.per_s for result in results] for results in loads.values()]
        xs = list(map(median, rates))
        ys = [median(result.outcome.median_s for result in results) for results in loads.values()]
        reach = [[abs(end(each) - x) for each, x in zip(rates, xs, strict=True)] for end in (min, max)]
        gigabytes = max(result.peak_bytes for results in loads.values() for result in results) / 1e9
        axes.errorbar(xs, ys, xerr=reach, fmt=f"{style}-", elinewidth=0.6, label=f"{name}, {gigabytes:.1f} GB")
        for users, x, y in zip(loads, xs, ys, strict=True):
            axes.annotate(str(users), (x, y), (5, 4), textcoords="offset points", fontsize=7, color=style[:2])
    if best := grouped.get(("CTranslate2", 0)):
        rate = median(result.outcome.per_s for result in best)
        axes.axvline(rate, color=STYLES["CTranslate2"][:2], linestyle=":", label="CTranslate2, all at once")
    axes.set(xlabel="Sentences a second", ylabel="Median wait, seconds", yscale="log", xlim=(0, None))
    axes.set_title("Translation; each point is marked with its number of users", fontsize=10)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25, which="both")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
    print(f"\nThe plot is in {path}")
