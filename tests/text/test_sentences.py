import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.text.sentences import sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Income was $1.5 million.", "Costs fell."],
        ["Dr. Lee of U.S. Bank Inc. approved it.", "**Denied.**", "“Why?”"],
        ["Income rose. [1]", "Costs fell [2].", "It is in USD.", "That is all."],
        ["1. Open the app.", "Tap Cards."],
        ["The score is 5.", "That is low."],
        ["Is it useful?", "if not, say so."],
        ["Prêt refusé.", "Écrivez-nous.", "¿Por qué?", "Заявка отклонена."],
        ["申請は却下されました。", "理由は延滞です。"],
    ],
)
def test_text_is_cut_into_its_sentences(expected):
    assert sentences(" ".join(expected)) == sentences("\n\n".join(expected)) == expected


@given(st.text("Aa1.?。*[] \n"))
def test_nothing_but_white_space_is_lost(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
