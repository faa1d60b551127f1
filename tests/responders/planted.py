"""Synthetic invitation logs whose structure is known."""

import numpy as np
import polars as pl
from scipy.special import expit

from whoknows.data.invitations import Invitations
from whoknows.responders.data.log import Log


def planted(rows=2400, questions=60, people=70, seed=0, ratings=False):
    """Some people are keener than others, and everyone prefers one of two topics.

    Tags and words show the topics, and a person's second word shows whether they are keen.
    """
    rng = np.random.default_rng(seed)
    topic, taste = np.arange(questions) % 2, np.arange(people) % 2
    keen = rng.integers(0, 2, people)
    question, person = np.divmod(rng.choice(questions * people, rows, replace=False), people)
    odds = 2.5 * keen[person] + 3 * (topic[question] == taste[person]) - 3.5
    noisy = (3 + odds / 2 + rng.normal(0, 0.4, rows)).round().clip(1, 5)
    labels = noisy if ratings else rng.random(rows) < expit(odds)
    return Invitations.build(
        pl.DataFrame({"question": question, "person": person, "label": labels}),
        pl.DataFrame(
            {
                "question": np.arange(questions),
                "tags": [[f"topic{t}"] for t in topic],
                "words": [[f"about{t}", f"filler{rng.integers(5)}"] for t in topic],
                "answers": rng.poisson(8, questions),
            }
        ),
        pl.DataFrame(
            {
                "person": np.arange(people),
                "tags": [[f"topic{t}"] for t in taste],
                "words": [[f"about{t}", f"keen{k}"] for t, k in zip(taste, keen, strict=True)],
            }
        ),
    )


def held_out(invitations):
    return invitations.hold_out(np.arange(len(invitations)) % 5 == 4)


def log_of(rows, **tables):
    table = pl.DataFrame(rows, ["question", "person", "label"], orient="row")
    return Log.encode(Invitations.build(table, **tables))


def pairs_of(*pairs):
    return pl.DataFrame(pairs, {"question": pl.String, "person": pl.String}, orient="row")
