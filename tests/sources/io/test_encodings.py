import pytest

from whoknows.errors import WhoknowsError
from whoknows.sources.io.encodings import as_utf8, text_encoding


def decoded(data, size=1 << 20):
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    return b"".join(as_utf8(chunks, "t.csv")).decode()


@pytest.mark.parametrize(
    "name", ["Zoë Muñoz", "Søren", "£5 \u2013 €6", "won\u2019t", "Straße", "½"]
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_usual_encodings_need_no_option(name, encoding):
    text = f"id,name\n5,{name}\n7,Bob Ray\n"
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
@pytest.mark.parametrize("size", [7, 100_001, 1 << 20])
def test_the_first_accent_may_come_late(encoding, size):
    text = "1,plain\n" * 12_500 + "é,café\n"
    assert decoded(text.encode(encoding), size) == text


def test_a_guess_is_reported_and_can_be_overruled(files, whoknows):
    path = files.write("questions.csv", "id,created_at,title\n1,D1,Żółć\n")
    path.write_bytes(path.read_text("utf-8").encode("cp1250"))
    command = ["import", path, "-w", files.workspace]
    assert "If its letters come out wrong, pass --encoding" in whoknows(*command).err
    whoknows(*command, "--encoding", "cp1250")
    assert files.stored("questions", "title") == {"1": "Żółć"}
    assert "'klingon' is not an encoding" in whoknows(*command, "--encoding", "klingon").err


def test_a_byte_that_the_encoding_lacks_is_placed():
    with text_encoding("utf-8"), pytest.raises(WhoknowsError, match="line 3: this is not UTF-8"):
        decoded(b"a\nb\n\xe9x\n", size=2)
