"""What makes a start turn to the other engine."""

from wordgate.core.errors import ModelError


class EngineError(ModelError):
    """The model is sound, but this engine cannot run it here. Another may."""
