"""The peer's half of tcte.py: TCTE-QR on pandas, cdlib and Surprise."""

import json
import sys
import time

import numpy as np
import pandas as pd

SAMPLE = 10


def split(posts: pd.DataFrame, start: str, until: str) -> tuple[pd.DataFrame, ...]:
    """The questions, the answers, and the test questions with their winners."""
    questions = posts[posts.PostTypeId == 1]
    answers = posts[(posts.PostTypeId == 2) & (posts.OwnerUserId > 0)]
    test = questions[(questions.CreationDate >= start) & (questions.CreationDate < until)]
    authors = answers.set_index(["ParentId", "Id"]).OwnerUserId
    winner = authors.reindex(pd.MultiIndex.from_frame(test[["Id", "AcceptedAnswerId"]])).to_numpy()
    return (
        questions,
        answers,
        test.assign(winner=np.where(winner == test.OwnerUserId, np.nan, winner)),
    )


def fit(posts: pd.DataFrame, start: str, until: str) -> dict:
    """Rank as Surprise intends, by `predict`, and also by multiplying its factors in NumPy."""
    import networkx
    from cdlib import algorithms
    from surprise import NMF, Dataset, Reader

    began = time.process_time()
    questions, answers, test = split(posts, start, until)
    tags = questions[["Id", "CreationDate"]].assign(tag=questions.Tags.str.findall("[^<>|]+"))
    tags = tags.explode("tag")
    past = tags.loc[tags.CreationDate < start, ["Id", "tag"]]
    pairs = past.merge(past, on="Id").query("tag_x < tag_y").groupby(["tag_x", "tag_y"]).size()
    edges = pairs[pairs >= 5].rename("weight").reset_index()
    graph = networkx.from_pandas_edgelist(edges, "tag_x", "tag_y", "weight")
    communities = algorithms.louvain(graph, weight="weight", randomize=0).communities
    topic_of = {tag: topic for topic, members in enumerate(communities) for tag in members}
    tags = tags.assign(
        topic=tags.tag.map(topic_of), share=1 / tags.groupby("Id").Id.transform("size")
    )
    shares = tags.groupby(["Id", "topic"]).share.sum().reset_index()

    answers = answers[answers.CreationDate < start]
    answers = answers[answers.groupby("OwnerUserId").Id.transform("size") >= 5]
    candidates, now = set(answers.OwnerUserId), pd.Timestamp(start)
    cells = answers[answers.Score > 0].merge(shares, left_on="ParentId", right_on="Id")
    months = 12 * (now.year - cells.CreationDate.dt.year) + now.month - cells.CreationDate.dt.month
    cells = (cells.share / (1 + months)).groupby([cells.OwnerUserId, cells.topic]).sum()
    reader = Reader(rating_scale=(0, cells.max()))
    training = Dataset.load_from_df(cells.reset_index(), reader).build_full_trainset()
    model = NMF(n_factors=10, n_epochs=50, reg_pu=0.01, reg_qi=0.01, random_state=0).fit(training)
    people = np.array([training.to_raw_uid(person) for person in training.all_users()])
    topics = [training.to_raw_iid(topic) for topic in training.all_items()]
    weights = shares[shares.Id.isin(test.Id)].pivot(index="Id", columns="topic", values="share")
    weights = weights.reindex(index=test.Id, columns=topics).fillna(0).to_numpy()
    fitting = time.process_time() - began

    began, listed = time.process_time(), people.tolist()
    for row in weights[::SAMPLE]:
        asked = [(t, w) for t, w in zip(topics, row.tolist(), strict=True) if w]
        np.argsort([-sum(w * model.predict(p, t).est for t, w in asked) for p in listed])
    predicting = SAMPLE * (time.process_time() - began)

    began = time.process_time()
    scores = weights @ model.qi @ model.pu.T
    scores[people == test.OwnerUserId.to_numpy()[:, None]] = -np.inf
    top = people[np.argsort(-scores, axis=1)[:, :100]]
    multiplying = time.process_time() - began
    hits = (top == test.winner.to_numpy()[:, None])[test.winner.isin(candidates)]
    mrr = float(np.mean(hits.any(axis=1) / (hits.argmax(axis=1) + 1)))
    return {
        "pandas, cdlib, Surprise's predict": (fitting + predicting, None),
        "pandas, cdlib, Surprise's factors in NumPy": (fitting + multiplying, mrr),
    }


if __name__ == "__main__":
    path, *window = sys.argv[1:]
    print(json.dumps(fit(pd.read_parquet(path), *window)))
