import itertools
import random
from collections import Counter

import pytest

from whoknows.dispatch.policy.assignment import spread


def best_total(values, seats, room):
    options = [
        [group for size in range(count + 1) for group in itertools.combinations(offer, size)]
        for offer, count in zip(values, seats, strict=True)
    ]
    return max(
        sum(offer[person] for offer, group in zip(values, plan, strict=True) for person in group)
        for plan in itertools.product(*options)
        if Counter(itertools.chain(*plan)) <= Counter(room)
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_total_equals_that_of_trying_everything(seed):
    rng = random.Random(seed)
    room = {person: rng.randint(0, 2) for person in "abcd"}
    seats = [rng.randint(0, 2) for _ in range(3)]
    values = [
        {person: rng.choice([0.1, 0.2, rng.random()]) for person in rng.sample("abcd", 3)}
        for _ in seats
    ]
    plan = spread(values, seats, room)
    assert Counter(itertools.chain(*plan)) <= Counter(room)
    assert all(len(people) <= count for people, count in zip(plan, seats, strict=True))
    total = sum(offer[p] for offer, people in zip(values, plan, strict=True) for p in people)
    assert total == pytest.approx(best_total(values, seats, room))
