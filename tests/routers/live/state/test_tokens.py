import re

from hypothesis import given, settings
from hypothesis import strategies as st

from whoknows.routers.live.state.terms import bucket_of
from whoknows.routers.live.state.tokens import MOST_BODY_WORDS, MOST_TITLE_WORDS, question_words


def keys(title, body=None):
    return question_words([title], [body])[0].tolist()


def test_case_width_punctuation_and_plurals_do_not_matter():
    assert keys("Quantize, ＦＩＥＬＤＳ!") == keys("quantize field")  # noqa: RUF001


def test_long_names_stay_apart_and_share_a_bucket_with_their_stem():
    one, other = keys("getblocktemplate getblockheader")
    assert bucket_of.py_func(one) == bucket_of.py_func(other)


def test_a_word_is_spelt_as_it_was_first_written():
    words = question_words(["Slow JOINS"], ["a join of pg_stat 数据库"])
    spelt = list(map(words.spelling, range(len(words.keys))))
    assert spelt == ["slow", "joins", "of", "pg_stat", "数据", "据库"]


def test_unspaced_text_gives_pairs_of_characters():
    assert keys("数据库") == keys("数据 据库")
    assert keys("用python写") == keys("用 python 写")
    assert len(keys("猫")) == 1


def test_combining_marks_stay_inside_a_word():
    assert len(keys("हिन्दी भाषा")) == 2


def test_title_and_body_each_have_a_limit():
    text = " ".join(f"w{n}" for n in range(400))
    sizes = question_words([text, None], [text, "two words"]).sizes
    assert sizes.tolist() == [[MOST_TITLE_WORDS, MOST_BODY_WORDS], [0, 2]]


@settings(deadline=None, derandomize=True)
@given(st.text("abAB1 ,-\0\n", max_size=60))
def test_it_counts_the_words_that_a_regular_expression_finds(text):
    assert len(keys(text)) == len(set(re.findall(r"[a-z0-9]{2,}", text.lower())))


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text(st.characters()), st.text(st.characters())), max_size=5))
def test_a_batch_equals_its_texts_one_by_one(pairs):
    together = question_words([title for title, _ in pairs], [body for _, body in pairs])[0]
    assert together.tolist() == [key for pair in pairs for key in keys(*pair)]
