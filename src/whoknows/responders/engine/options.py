"""The engine's settings."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

Task = Literal["regression", "classification", "ranking"]
Solver = Literal["mcmc", "als", "sgd"]

#: MCMC and ALS keep a square matrix of this side for every entity.
MOST_JOINT_FACTORS = 63

_PENALTIES = {"regression": (3.0, 15.0), "classification": (0.5, 3.0), "ranking": (0.3, 1.5)}


class Options(BaseModel):
    """How to train a factorisation machine. MCMC learns its priors and ignores the penalties."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: By default classification for labels of 0 and 1, and otherwise regression.
    task: Task | None = None
    solver: Solver = "mcmc"
    #: With the linear weight, 7 factors fill one 256-bit register.
    factors: Annotated[int, Field(ge=0, le=511)] = 7
    #: Sweeps of MCMC or ALS, or epochs of SGD.
    iterations: PositiveInt = 300
    #: Whether there is an intercept and linear weights.
    biases: bool = True
    initial_spread: PositiveFloat = 0.1
    #: How many MCMC samples are kept for rows that were not known during training.
    samples: PositiveInt = 32
    #: The L2 penalties on factors and on linear weights. By default they suit the task.
    regularisation: PositiveFloat | None = None
    bias_regularisation: PositiveFloat | None = None
    #: A multiplier of both penalties for the groups of features that it names.
    group_regularisation: dict[str, PositiveFloat] = {}
    learning_rate: PositiveFloat = 0.1
    #: SGD steps in an epoch.
    batches: PositiveInt = 4

    @property
    def width(self) -> int:
        """The length of a feature's vector. Short ones are padded, to share compiled kernels.

        SGD's are padded to a power of two: LLVM compiles other lengths to code a quarter as fast.
        The other solvers would pay the square of the padding.
        """
        return max(1 << self.factors.bit_length() if self.solver == "sgd" else self.factors + 1, 8)

    def penalties(self, task: Task) -> list[float]:
        """Return the penalty on each part of a vector: the weight, then the factors."""
        weight, factor = _PENALTIES[task]
        return [self.bias_regularisation or weight] + [self.regularisation or factor] * (
            self.width - 1
        )

    @model_validator(mode="after")
    def _joint_systems_fit(self) -> Self:
        if self.solver != "sgd" and self.factors > MOST_JOINT_FACTORS:
            raise ValueError(f"more than {MOST_JOINT_FACTORS} factors need the sgd solver")
        return self
