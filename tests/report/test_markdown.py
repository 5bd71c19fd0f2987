from hypothesis import given, settings
from hypothesis import strategies as st

from stepstorm.harness.model.baseline import Known
from stepstorm.harness.report.records import HarnessError
from stepstorm.harness.report.words import visible

from .kit import baseline, markdown, on_github, report, rows

OURS = {"h2", "h3", "p", "strong", "code", "pre", "details", "summary"}
OURS |= {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = [*"`|\\*_~<>&[]()!#$:@-.'\" \n1a文", "```", "www", "a.org", "http://", "<b>", "&amp;"]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_comes_out_of_githubs_parser_as_it_went_in(text):
    known = Known(id=f"{text}x", check="a", summary="seen", reason=text)
    error = HarnessError(source="adapter", error=f"said\n{text}")
    shown = on_github(markdown([report(baseline=baseline(known=(known,)), errors=(error,))]))
    assert {element.tag for element in shown.walk()} <= OURS
    expected = [" ".join(visible(part).split()) for part in (known.id, text, "seen")]
    assert expected in rows(shown)
    assert len(shown.all("pre")) == 2


def test_a_line_of_backticks_does_not_end_its_block():
    error = HarnessError(source="target", error="```", frames=("the frame",))
    block = on_github(markdown([report(errors=(error,))])).all("pre")[-1]
    assert block.words == "HARNESS ERROR target ``` at the frame"


def test_a_huge_report_fits_githubs_limit_and_says_what_is_missing(real):
    [first] = real["lint"].findings
    many = tuple(
        first.model_copy(update={"id": f"big/{n}", "file": "文" * 6000}) for n in range(80)
    )
    summary = markdown([real["lint"].model_copy(update={"findings": many}), report()])
    assert 800_000 < len(summary.encode()) < 2**20
    shown = on_github(summary)
    assert "80 findings" in shown.text
    assert "big/79" in [row[1] for row in rows(shown) if len(row) > 1]
    assert "did not fit" in shown.all("p")[-1].text
