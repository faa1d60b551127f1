"""What dispatch asks of the community's router."""

from collections.abc import Collection
from typing import Protocol

from whoknows.data.posts import Question
from whoknows.routers.base import Expert, Routing


class Recommender(Protocol):
    """The part of `Community` that dispatch uses."""

    def recommend(
        self,
        question: Question,
        k: int = ...,
        *,
        only: Collection[str] | None = ...,
        reasons: bool = ...,
    ) -> Routing:
        """The best people for a question, each with a probability."""

    def profile(self, person: str) -> Expert | None:
        """How many answers a person has written, and when they last posted."""
