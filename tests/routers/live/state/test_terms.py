import re

from hypothesis import given, settings
from hypothesis import strategies as st

from whoknows.routers.live.state.terms import ALL_WORDS, TITLE_WORDS, word_keys


def keys(title, body=None):
    return word_keys([title], [body])[0].tolist()


def test_case_width_punctuation_and_endings_do_not_matter():
    assert keys("Quantize, ＦＩＥＬＤＳ!") == keys("quantization fields")  # noqa: RUF001


def test_unspaced_text_gives_pairs_of_characters():
    assert keys("数据库") == keys("数据 据库")
    assert keys("用python写") == keys("用 python 写")
    assert len(keys("猫")) == 1


def test_combining_marks_stay_inside_a_word():
    assert len(keys("हिन्दी भाषा")) == 2


def test_title_and_body_each_have_a_limit():
    text = " ".join(f"w{n}" for n in range(200))
    _, in_title, in_all = word_keys([text, None], [text, "two words"])
    assert (in_title.tolist(), in_all.tolist()) == ([TITLE_WORDS, 0], [ALL_WORDS, 2])


@settings(deadline=None, derandomize=True)
@given(st.text("abAB1 ,-\0\n", max_size=60))
def test_it_counts_the_words_that_a_regular_expression_finds(text):
    assert len(keys(text)) == len({word[:6] for word in re.findall(r"[a-z0-9]{2,}", text.lower())})


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text(st.characters()), st.text(st.characters())), max_size=5))
def test_a_batch_equals_its_texts_one_by_one(pairs):
    together = word_keys([title for title, _ in pairs], [body for _, body in pairs])[0]
    assert together.tolist() == [key for pair in pairs for key in keys(*pair)]
