"""Figures from "Expert Finding in Community Question Answering: A Review" and its contest."""

from whoknows.responders.features.side import Feature

#: Table VI: each team's score on the contest's final test, whose labels were never published.
FINAL_SCORES = {
    "team-1": 0.50812,
    "team-2": 0.50307,
    "team-3": 0.49905,
    "team-4": 0.49231,
    "team-5": 0.49003,
}
#: Figure 3: the winners' scores on their own unpublished split. Only the order carries over.
LOCAL_SCORES = {
    "tag-rate": 0.367,
    "rank-svm": 0.397,
    "svd": 0.398,
    "xgboost": 0.402,
    "svd++": 0.405,
    "svd#": 0.410,
    "asvd-bi": 0.412,
}
#: Table II: the survey's name for each feature, and the effect that it reports.
TABLE_II: dict[Feature, tuple[str, str]] = {
    "person": ("uID", "+"),
    "person_tags": ("uTag", "+"),
    "person_words": ("uwordIDseq", "-"),
    "person_characters": ("ucharIDseq", "-"),
    "question": ("qID", "+"),
    "question_tags": ("qTag", "+"),
    "question_words": ("qwordIDseq", "-"),
    "question_characters": ("qcharIDseq", "-"),
    "upvotes": ("upvoteNum", "+"),
    "answers": ("ansNum", "+"),
    "top_answers": ("topAnsNum", "+"),
    "implicit_people": ("imE", "++"),
    "implicit_questions": ("imQ", "++"),
}
