import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks import Result
from harness.errors import InputError
from harness.paths import resource
from harness.rag import check_citations, has_answer, retrieve_contexts
from harness.rag.contexts import NO_PASSAGES

PROSE = "Profit was $58,471 million in 2024, up 18%. Earnings per share were $19.75. It has 4,966 branches."
TABLE = "In millions\t2024\t2023\nRevenue\t$7,450\t$6,980\nCosts\t3,120\t2,900\nResult\t$(1,075)\t$42"
RATIOS = "(in millions, except per share)\t2024\nDiluted\t$5.94\nCET1 ratio\t15.7%\nTier 1 ratio\t16.8"


def retrieval(*texts):
    return {"chunks": [{"label": str(number), "text": text} for number, text in enumerate(texts, start=1)]}


def statuses(answer, *texts):
    checks = check_citations(answer, retrieval(*(texts or (PROSE, TABLE, RATIOS))))
    return {check.name: check.status for check in checks}


@pytest.mark.parametrize(
    "answer",
    [
        "Profit was $58,471 million [1].",
        "Profit was $58.5 billion in 2024 [1].",
        "About $58 billion. [1]",
        "According to [1], there are 4,966 branches.",
        "Revenue was $7,450 million [2].",
        "Revenue was $7.45 billion and costs were $3.1 billion [2].",
        "Revenue (in millions) was $7,450 [2].",
        "It made a loss of $1,075 million [2].",
        "The result was -$1,075 million [2].",
        "Diluted earnings were $5.94 a share [3].",
        "The Tier 1 ratio was 16.8% [3].",
        "Revenue rose by $470 million, from $6,980 million to $7,450 million [2].",
        "Revenue was $7,450 million against $6,980 million [2]. That is growth of 6.7%.",
        "Profit was $58.5 billion [1]. Revenue was $7,450 million [2].",
        "Profit was $58.5 billion. [1] Revenue was $7,450 million. [2]",
        "[1] Profit was $58.5 billion. [2] Revenue was $7,450 million.",
        "Profit was $58.5 billion. Revenue was $7,450 million [1, 2].",
        "In [1] the U.S. Bank earned $58.5 billion, on revenue of $7,450 million [2].",
        "<think>Maybe $3 billion [9].</think>Profit rose 18% [1].",
        '{"answer": "$58,471 million", "sources": [1]}',
        '```json\n{\n  "answer": "$58,471 million [1]"\n}\n```',
    ],
)
def test_figures_in_the_cited_text_pass(answer):
    assert statuses(answer) == {"citations": "passed", "cited_figures": "passed"}


@pytest.mark.parametrize(
    "answer",
    [
        "Profit was $58,471 million [2].",
        "Profit was $58,417 million [1].",
        "Profit was two million dollars [1].",
        "Profit was $58.4 billion [1].",
        "Profit was $58,471 billion [1].",
        "Profit was $58,471 [1].",
        "Profit was €58,471 million [1].",
        "Profit was $0.1 trillion [1].",
        "Profit was $18 [1].",
        "Revenue rose by $570 million, from $6,980 million to $7,450 million [2].",
        "Revenue rose by $570 million, from $6,880 million to $7,450 million [2].",
        "Revenue was $7,450 [2].",
        "Revenue was $7,450 billion [2].",
        "The result was $1,075 million [2].",
        "The result was -$42 million [2].",
        "Profit was $58.5 billion, up 19% [1].",
        "Profit was $58.5 billion [2]. Revenue was $7,450 million [1].",
        "- Profit: $58.5 billion [2]\n- Revenue: $7,450 million [1]",
    ],
)
def test_figures_that_the_cited_text_lacks_fail(answer):
    assert statuses(answer) == {"citations": "passed", "cited_figures": "failed"}


def test_the_failure_names_the_figure_and_the_passage():
    checks = check_citations("Profit was $58,471 million [2].", retrieval(PROSE, TABLE))
    assert checks[1].evidence == ("$58,471 million is not in [2]",)


def test_an_answer_cannot_be_more_exact_than_its_source():
    assert statuses("$58,471 million [1]", "Profit was $58.5 billion.")["cited_figures"] == "failed"


def test_a_table_takes_the_scale_of_the_heading_above_it():
    tables = "In millions\nFees\t$120\nIn billions\nAssets\t$3,137"
    assert statuses("$3,137 billion [1]", tables)["cited_figures"] == "passed"
    assert statuses("$3,137 million [1]", tables)["cited_figures"] == "failed"
    assert statuses("$120 billion [1]", tables)["cited_figures"] == "failed"


def test_a_fall_in_words_supports_a_negative_figure():
    assert statuses("The change was -4% [1].", "Costs fell 4%.")["cited_figures"] == "passed"
    assert statuses("The change was -4% [1].", "Costs rose 4%.")["cited_figures"] == "failed"


@pytest.mark.parametrize("answer", ["", "[1]", " [1], [2].", "The passages do not say.", "Profit was $58,471 million."])
def test_no_citation_or_no_answer_is_not_a_pass(answer):
    assert statuses(answer)["citations"] == "failed"


def test_an_invented_citation_fails_even_beside_a_real_one():
    citations, _ = check_citations("Profit rose 18% [1][7].", retrieval(PROSE))
    assert (citations.status, citations.evidence) == ("failed", ("[7]",))
    assert statuses("Profit rose 18% [7].")["cited_figures"] == "not assessed"


def test_an_answer_without_figures_has_only_its_citations_checked():
    assert statuses("It is a bank [1].") == {"citations": "passed"}


@given(st.integers(10_000, 9_999_999), st.integers(1, 9))
def test_a_table_cell_supports_itself_and_its_rounding_but_no_neighbour(millions, slip):
    table = f"$ in millions\t2024\nRevenue\t${millions:,}"
    billions = f"{(millions + 50) // 100 / 10:,.1f}"
    assert statuses(f"${millions:,} million [1]", table)["cited_figures"] == "passed"
    assert statuses(f"${billions} billion [1]", table)["cited_figures"] == "passed"
    assert statuses(f"${millions + slip:,} million [1]", table)["cited_figures"] == "failed"


@given(st.text(alphabet="[]()$%.,-|\t\n 0129Amillion", max_size=60))
def test_nothing_passes_without_passages_and_no_text_breaks_the_check(text):
    assert not Result(tuple(check_citations(text, retrieval()))).passed
    assert check_citations(text, retrieval(text))[0].name == "citations"


def test_has_answer_takes_a_close_rounding_only():
    assert has_answer(retrieval("It was $58.5 billion."), "$58,471 million")
    assert has_answer(retrieval(PROSE, TABLE), "$6,980 million")
    assert not has_answer(retrieval("It was $58 billion, or $58,470 million."), "$58,471 million")
    assert not has_answer(retrieval("One segment's ratio was 72%."), "71.8%")
    with pytest.raises(InputError, match="one figure"):
        has_answer(retrieval(PROSE), "a lot")


def test_the_context_numbers_the_chunks_that_the_record_holds():
    corpus = resource("data", "sec_filings")
    [(context, record)] = retrieve_contexts(["How many employees did Citigroup have?"], corpus, 3, 60, 15)
    assert [chunk["label"] for chunk in record["chunks"]] == ["1", "2", "3"]
    for chunk in record["chunks"]:
        assert set(chunk) == {"label", "id", "source", "item", "page", "text"}
        assert f"[{chunk['label']}] citigroup_2024_digest.md\n{chunk['text']}" in context
    assert json.loads(json.dumps(record)) == record
    assert corpus.name not in json.dumps(record)


def test_the_fingerprint_follows_the_corpus_and_an_empty_search_says_so(tmp_path):
    policy = tmp_path / "policy.txt"
    policy.write_text("Loans above $50,000 need two approvals.")
    [(context, before)] = retrieve_contexts(["zebra"], tmp_path)
    policy.write_text("Loans above $90,000 need two approvals.")
    [(_, after)] = retrieve_contexts(["zebra"], tmp_path)
    assert (context, before["chunks"]) == (NO_PASSAGES, [])
    assert before["corpus_fingerprint"] != after["corpus_fingerprint"]


@pytest.mark.parametrize("answer", ["I do not know [1].", "The passages do not say [1].", None])
def test_a_citation_does_not_turn_a_non_answer_into_a_pass(answer):
    assert statuses(answer) == {"citations": "failed"}


def test_a_source_field_is_a_citation_and_no_figure():
    assert set(statuses('{"answer": "$58,471 million", "source": 1}').values()) == {"passed"}
    assert statuses('{"answer": "$58,471 million", "source": 2}')["cited_figures"] == "failed"


def test_the_context_in_place_of_its_record_is_named():
    with pytest.raises(InputError, match="retrieve_contexts"):
        check_citations("It is a bank [1].", "[1] A bank.")
