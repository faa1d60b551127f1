"""What queries keep from one to the next. It is no part of the state, and is never saved."""

import numpy as np

from whoknows.routers.live.state.profiles import Profiles
from whoknows.routers.live.state.tables import State, grown


class Scratch:
    """The cache of profiles, and a place to note for each answer and answerer."""

    def __init__(self) -> None:
        self.profiles = Profiles()
        self.answer_places, self.answerer_places = np.zeros(0, np.uint16), np.zeros(0, np.uint32)

    def fit(self, state: State) -> None:
        """Grow with the state."""
        self.answer_places = grown(self.answer_places, len(state.answers))
        self.answerer_places = grown(self.answerer_places, len(state.answerers))
