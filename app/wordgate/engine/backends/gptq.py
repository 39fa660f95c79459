"""Round to 4 bits an input at a time, and let the weights that are left make up for each error (Frantar et al., 2022).

Real inputs are correlated, so an error in one weight can be largely cancelled by others. The format is quantize.py's.
"""

import torch
from torch import Tensor

from wordgate.engine.backends.quantize import level_scales, nearest_levels, rotate

# Of the inputs' mean square: added to each, so that directions which calibration never took still count.
DAMPING = 0.05
# Making up for errors spreads the weights a little.
SPREAD = 1.03
INPUTS_TOGETHER = 128


def quantize_with_feedback(matrix: Tensor, input_scales: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """As `quantize` in 4 bits. `inputs` has rows that the matrix was given."""
    weights, rotated = rotate(matrix, 1 / input_scales), rotate(inputs, input_scales)
    scales = level_scales(weights) * SPREAD
    steps = (weights / scales[:, None]).T.contiguous()  # [input, output]
    feedback, values = _feedback(rotated), torch.empty_like(steps)
    errors = steps.clone()  # of the inputs that are done, from their first values
    for start in range(0, len(steps), INPUTS_TOGETHER):
        end = start + INPUTS_TOGETHER
        steps[start:end].addmm_(feedback[start:end, :start], errors[:start])
        for i in range(start, min(end, len(steps))):
            values[i] = nearest_levels(torch.addmv(steps[i], errors[start:i].T, feedback[i, start:i]))
            errors[i] -= values[i]
    return values.T.to(torch.int8).contiguous(), scales


def _feedback(rows: Tensor) -> Tensor:
    """How much of each earlier input's error each input takes on: the LDL factor of their covariance, reversed."""
    rows = rows / rows.abs().max().clamp_min(1e-30)
    covariance = (rows.T @ rows).double()
    covariance.diagonal().add_(DAMPING * covariance.diagonal().mean() + 1e-30)
    upper: Tensor = torch.linalg.cholesky(covariance.flip(0, 1)).flip(0, 1)
    return (upper / upper.diagonal()).T.float().contiguous()
