"""Training a factorisation machine with any solver for any task, and predicting with it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtr

from whoknows.errors import WhoknowsError
from whoknows.responders.base import diverged
from whoknows.responders.data.entities import Array
from whoknows.responders.data.preferences import calibrated, fit_calibration
from whoknows.responders.engine.design import Design, Parameters, scores
from whoknows.responders.engine.objective import Objective
from whoknows.responders.engine.options import Options, Task
from whoknows.responders.engine.sgd import sgd
from whoknows.responders.engine.sweeps import als, gibbs

#: Scores are in units of the labels' spread, or of log odds, so no sound model comes near this.
_ABSURD_SCORE = 1e4


class Machine:
    """A factorisation machine (the survey's equation 15). All that it learns is in `arrays`.

    MCMC keeps a running mean for the rows that it is asked to watch, and a fixed number of
    samples for any others. Sweep t weighs t in that mean, so the early sweeps fade away with no
    burn-in to choose, and stopping at t gives the same result as asking for t iterations.
    """

    def __init__(self, options: Options, task: Task, arrays: dict[str, Array]) -> None:
        self.options, self.task, self.arrays = options, task, arrays

    def train(
        self,
        design: Design,
        members: Array,
        labels: Array,
        lists: Array,
        watched: Array,
        seed: int,
    ) -> Iterator[Array]:
        """Train, yielding the predictions for the `watched` rows after every iteration."""
        options, rng = self.options, np.random.default_rng(seed)
        objective = Objective(self.task, members, self._standardise(labels), lists)
        parameters = design.start(options, rng)
        kept = self._kept_iterations()
        self.arrays["intercepts"] = np.zeros(len(kept))
        self.arrays["vectors"] = np.zeros((len(kept), *parameters.vectors.shape), np.float32)
        self.arrays["calibration"] = np.array([1.0, 0.0])
        steps, mean = self._solver(design, objective, parameters, rng), np.zeros(len(watched))
        for iteration in range(1, options.iterations + 1):
            _advance(steps, parameters, members)
            if iteration in kept:
                self.arrays["intercepts"][kept[iteration]] = parameters.intercept
                self.arrays["vectors"][kept[iteration]] = parameters.vectors
            if iteration == options.iterations and self.task == "ranking":
                trained = scores(members, parameters.states) + parameters.intercept
                self.arrays["calibration"] = fit_calibration(trained, labels)
            latest = self._response(scores(watched, parameters.states) + parameters.intercept)
            mean += (latest - mean) * (2 / (iteration + 1) if options.solver == "mcmc" else 1)
            yield self._finish(mean)

    def predict(self, design: Design, members: Array) -> Array:
        """Predict rows of a design that has the same features as the one trained on."""
        mean, entities = np.zeros(len(members)), np.unique(members)
        for intercept, vectors in zip(
            self.arrays["intercepts"], self.arrays["vectors"], strict=True
        ):
            mean += self._response(scores(members, design.states(vectors, entities)) + intercept)
        return self._finish(mean / len(self.arrays["intercepts"]))

    def _solver(
        self, design: Design, objective: Objective, parameters: Parameters, rng: np.random.Generator
    ) -> Iterator[None]:
        options = self.options
        if options.solver == "mcmc":
            return gibbs(design, objective, parameters, rng)
        names = [group.name for group in design.groups]
        for name in options.group_regularisation.keys() - names:
            raise WhoknowsError(f"No group of features is called {name!r}: {', '.join(names)}.")
        penalties = np.outer(
            [options.group_regularisation.get(name, 1.0) for name in names],
            options.penalties(self.task),
        )
        if options.solver == "als":
            return als(design, objective, parameters, penalties)
        return sgd(design, objective, parameters, penalties, options, rng)

    def _kept_iterations(self) -> dict[int, int]:
        """Choose the samples to keep, spread as the weights of the running mean are."""
        count = self.options.samples if self.options.solver == "mcmc" else 1
        places = np.ceil(self.options.iterations * np.sqrt(np.arange(1, count + 1) / count))
        return {int(iteration): slot for slot, iteration in enumerate(np.unique(places))}

    def _standardise(self, labels: Array) -> Array:
        """Put regression labels in units of their spread, so that one prior suits any scale."""
        centre, spread = 0.0, 1.0
        if self.task == "regression":
            centre = float(labels.mean()) if self.options.biases else 0.0
            spread = float(labels.std()) or 1.0
        self.arrays["label_scale"] = np.array([centre, spread])
        return ((labels - centre) / spread).astype(np.float32)

    def _response(self, scores: Array) -> Array:
        if self.task != "classification":
            return scores
        return (ndtr if self.options.solver == "mcmc" else expit)(scores.astype(np.float64))

    def _finish(self, mean: Array) -> Array:
        if self.task == "ranking":
            return calibrated(mean, self.arrays["calibration"])
        centre, spread = self.arrays["label_scale"]
        return centre + spread * mean


def _advance(steps: Iterator[None], parameters: Parameters, members: Array) -> None:
    """Take one step of a solver, and stop with an error if it has run away."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            next(steps)
    except FloatingPointError as error:
        raise diverged("the factorisation machine") from error
    sample = members[:: 1 + len(members) // 4096]
    if not np.abs(scores(sample, parameters.states)).max() < _ABSURD_SCORE:
        raise diverged("the factorisation machine")
