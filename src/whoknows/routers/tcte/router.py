"""TCTE-QR and the two routers that it grows from.

All three are from "Topic Community based Temporal Expertise for Question Routing", section 4.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from whoknows.data.timeline import Timeline
from whoknows.routers.batch import Arrays, Grid, RouterSettings
from whoknows.routers.tcte.activity import Window
from whoknows.routers.tcte.factorisation import Solver, factorise
from whoknows.routers.tcte.profiles import ProfileRouter
from whoknows.topics.communities import Algorithm, Topics
from whoknows.topics.graph import MIN_SHARED, TagGraph
from whoknows.topics.robustness import rewired


class FactorSettings(RouterSettings):
    """The factorisation's settings. The size and the regularisation are the paper's."""

    solver: Solver = "als"
    factors: int = Field(default=10, ge=1, le=1_000)
    regularisation: PositiveFloat = 0.01
    epochs: PositiveInt | None = None
    learning_rate: PositiveFloat = 0.05  #: for SGD only
    seed: int = Field(default=0, ge=0, lt=2**32)


class TopicSettings(FactorSettings):
    """Adds how topics are found. `rewire` shuffles the tag graph first, as a null model."""

    min_shared: PositiveInt = MIN_SHARED
    algorithm: Algorithm = "louvain"
    rewire: bool = False


class TemporalSettings(TopicSettings):
    """Adds the window by which answers are discounted."""

    window: Window = "month"


class TagFactorRouter(ProfileRouter):
    """T-MF: factorises the people-by-tags matrix as U T', and ranks by a question's mean of it."""

    name = "t-mf"
    settings_type: ClassVar[type[RouterSettings]] = FactorSettings

    def grid(self) -> Grid:
        rates: Grid = {"learning_rate": (0.005, 0.05, 0.2)} if self.settings.solver == "sgd" else {}
        return {"factors": (3, 10, 20), "regularisation": (0.001, 0.01, 0.1)} | rates

    @property
    def _window(self) -> Window | None:
        return getattr(self.settings, "window", None)

    def _learn_profiles(self, matrix: sparse.csr_array) -> Arrays:
        settings = self.settings.model_dump(include=set(FactorSettings.model_fields))
        people, subjects = factorise(matrix, **settings)
        return {
            "person_factors": people.T.copy(),
            "subject_factors": subjects,
            "norms": np.linalg.norm(people, axis=1),
        }

    def _queries(self, shares: sparse.csr_array) -> np.ndarray:
        return shares @ self.arrays["subject_factors"]

    def _products(self, queries: np.ndarray, rows: NDArray[np.intp] | slice) -> np.ndarray:
        # BLAS rounds by the shape of its input, which would part ties differently in each batch.
        return sparse.csr_array(queries) @ self.arrays["person_factors"][:, rows]


class TopicRouter(TagFactorRouter):
    """TC-QR: as T-MF, with the tag graph's communities in place of tags."""

    name = "tc-qr"
    settings_type: ClassVar[type[RouterSettings]] = TopicSettings
    unusable = "No topic with well-received answers holds"

    def _subjects(self, timeline: Timeline) -> NDArray[np.int32]:
        return find_topics(timeline, self.settings)[1].of_tag

    def _describe(self, subject: int) -> str:
        topics = Topics(self.arrays["subject_of"], self.arrays["uses"])
        return f"on the topic of {topics.name(subject, self.tags)}"


class TemporalTopicRouter(TopicRouter):
    """TCTE-QR: as TC-QR, with an answer from j windows ago weighing 1 / (1 + j).

    A person's score is the sum over topics of w * (U T'), where w is the share of the question's
    tags in the topic (eq. 13 and 14).
    """

    name = "tcte-qr"
    settings_type = TemporalSettings

    def grid(self) -> Grid:
        return {"window": ("day", "week", "month")} | super().grid()


def find_topics(timeline: Timeline, settings: TopicSettings) -> tuple[TagGraph, Topics]:
    """The tag graph and the topics that a router with these settings uses."""
    graph = TagGraph.of(timeline, settings.min_shared)
    if settings.rewire:
        graph = rewired(graph, seed=settings.seed)
    return graph, Topics.of(timeline, graph, settings.algorithm, settings.seed)
