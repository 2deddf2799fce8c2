"""Runs expectation-maximisation to its fixed point."""

from collections.abc import Callable

import numpy as np

from clickloop.arrays import Floats

TOLERANCE = 2e-4
MOST_ROUNDS = 60


def converge(step: Callable[[Floats], Floats], chances: Floats) -> tuple[Floats, int]:
    """The chances, and the rounds taken. Each round extrapolates two steps (SQUAREM) to save many more."""
    for rounds in range(1, MOST_ROUNDS + 1):
        once = step(chances)
        change = once - chances
        if np.abs(change).max() < TOLERANCE:
            return once, rounds
        bend = step(once) - once - change
        stride = np.clip(np.sqrt(float(change @ change) / max(float(bend @ bend), 1e-30)), 1, 8)
        chances = step(np.clip(chances + 2 * stride * change + stride**2 * bend, 1e-6, 1 - 1e-6))
    return chances, MOST_ROUNDS
