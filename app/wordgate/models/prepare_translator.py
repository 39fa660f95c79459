"""Choose the translation model and leave it converted in the cache."""

import sys
from pathlib import Path

from wordgate.models import hub
from wordgate.models.entries import Source, native_library
from wordgate.models.prepared import Order, PreparedModel
from wordgate.settings import DEFAULT_TRANSLATE_MODEL, FALLBACK_TRANSLATE_MODEL

FALLBACK_NOTICE = (
    f"The model hub refused {DEFAULT_TRANSLATE_MODEL}, so the fallback {FALLBACK_TRANSLATE_MODEL} is serving. "
    "It translates only English to German, French and Romanian. "
    "For 100 languages, set WORDGATE_TRANSLATE_MODEL to a folder that holds M2M100."
)


def prepare(order: Order) -> PreparedModel:
    if order.model:
        name, folder = order.model, _convert(order, Source.chosen(order.model, hub.TRANSLATOR))
    else:
        name, folder = _convert_default(order)
    library, notes = native_library(order.cache_folder, order.precision, order.kernels)
    fell_back = not order.model and name == FALLBACK_TRANSLATE_MODEL
    return PreparedModel(name, str(folder), library, FALLBACK_NOTICE if fell_back else None, notes)


def _convert_default(order: Order) -> tuple[str, Path]:
    default = Source(DEFAULT_TRANSLATE_MODEL)
    if cached := default.cached(order.cache_folder, order.precision):
        return default.name, cached
    # The record of a refusal lets the fallback start without a network, as any cached model does.
    refusal = Path(order.cache_folder) / "default-model-refused"
    if not refusal.exists() or hub.has(default.name):
        try:
            return default.name, _convert(order, default)
        except hub.RefusedError as error:
            if error.status not in (403, 404):
                raise
        refusal.touch()
    return FALLBACK_TRANSLATE_MODEL, _convert(order, Source(FALLBACK_TRANSLATE_MODEL))


def _convert(order: Order, source: Source) -> Path:
    def build(target: Path) -> None:
        folder = source.fetch(hub.TRANSLATOR)
        print(f"Converting {source.name} to {order.precision}; this happens once.", file=sys.stderr, flush=True)
        from wordgate.models.convert import convert  # seconds of imports, which a warm start skips

        convert(folder, target, order.precision)

    return source.ensure(order.cache_folder, order.precision, build)
