"""The work that a Wordgate server has really done, by its own metrics, as a share of the machine's limits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from prometheus_client.parser import text_string_to_metric_families

from client import call, connect
from loadtest.limits import Limits
from loadtest.servers import Server

OPERATIONS, WEIGHT_BYTES = "wordgate_engine_operations_total", "wordgate_engine_weight_bytes_total"


@dataclass(frozen=True)
class EngineRates:
    operations_per_s: float
    weight_bytes_per_s: float


def describe_engine(server: Server, role: str) -> str:
    state = call(f"{server.url}/health/ready")["models"][role]
    return f"{state['precision']} on {state['kernels']} kernels"


def read_metrics(server: Server) -> dict[str, float]:
    """Each summed over its labels."""
    with connect(f"{server.url}/metrics", None) as answer:
        families = text_string_to_metric_families(answer.read().decode())
    totals: dict[str, float] = defaultdict(float)
    for sample in (sample for family in families for sample in family.samples):
        totals[sample.name] += sample.value
    return dict(totals)


def engine_rates(before: dict[str, float], after: dict[str, float], wall_s: float) -> EngineRates | None:
    """None if the server's engine counts nothing."""
    operations, weight_bytes = (after.get(name, 0) - before.get(name, 0) for name in (OPERATIONS, WEIGHT_BYTES))
    return EngineRates(operations / wall_s, weight_bytes / wall_s) if operations else None


def describe_shares(load: str, runs: Sequence[EngineRates | None], limits: Limits | None) -> str:
    counted = [rates for rates in runs if rates]
    if not counted:
        return f"- {load}: the server counted no work."
    operations = median(rates.operations_per_s for rates in counted)
    weight_bytes = median(rates.weight_bytes_per_s for rates in counted)
    arithmetic = f"{operations / 1e9:.0f} billion int8 operations a second"
    reads = f"{weight_bytes / 1e9:.1f} GB/s of weights"
    if limits:
        arithmetic += f" ({operations / limits.operations_per_s:.0%} of the limit)"
        reads += f" ({weight_bytes / limits.bytes_per_s:.0%} of the limit)"
    return f"- {load}: {arithmetic}, and {reads}"
