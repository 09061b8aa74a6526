"""The one loop that runs a model's stages."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from napari_asm.core.search.stage import Finder, Stage, State
from napari_asm.core.threads import serial_blas

SETTLED = 0.6
"""At this presence no other place is tried."""
Trace = Iterator[tuple[int, int, State]]
"""Each iteration of a search: the stage's number, the iteration's, and the state after it."""


def run_stages(stages: Sequence[Stage], state: State, first: int = 0) -> Trace:
    """Run the stages from number `first` on."""
    for level, stage in enumerate(stages[first:], first):
        if state.targets is not None or state.lines is not None or state.blur:
            state = replace(state, targets=None, lines=None, blur=0.0)
        with serial_blas:
            states = list(stage.run(state))
        for iteration, state in enumerate(states):
            yield level, iteration, state


def attempts(stages: Sequence[Stage], state: State) -> Iterator[Trace]:
    """A whole search from each place that the first stage offers."""
    if state.refitting or state.source.is_flat or not isinstance(finder := stages[0], Finder):
        yield run_stages(stages, state)
        return
    for states in finder.candidates(state):
        yield chain(((0, n, found) for n, found in enumerate(states)), run_stages(stages, states[-1], 1))


def best_trace(stages: Sequence[Stage], states: Sequence[State]) -> Trace:
    """The best of the searches from these first states, which are tried in turn until one is convincing."""
    if len(states) == 1 and (states[0].refitting or not isinstance(stages[0], Finder)):
        return run_stages(stages, states[0])
    traces = []
    with serial_blas:
        for attempt in chain.from_iterable(attempts(stages, state) for state in states):
            traces.append(list(attempt))
            if not traces[-1] or traces[-1][-1][2].presence >= SETTLED:
                break
    return iter(max(traces, key=lambda trace: _merit(trace[-1][2]) if trace else -math.inf))


def last_state(trace: Trace, first: State) -> State:
    """Where a search from `first` ends."""
    return deque(chain([(0, 0, first)], trace), maxlen=1)[0][2]


def _merit(state: State) -> float:
    return math.log((state.presence + 1e-6) / (1 + 1e-6 - state.presence)) - state.surprise
