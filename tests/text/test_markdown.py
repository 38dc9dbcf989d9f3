import pytest

from hermes_web.text import markdown


@pytest.mark.parametrize("render", [markdown.render, markdown.render_literal])
@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![pixel](https://example.com/pixel.png)",
        "[click](javascript:alert(1))",
        '```"><script>\n<script>\n```',
    ],
)
def test_markup_never_becomes_active(render, text):
    html = render(text)
    assert not any(active in html for active in ("<script", "<img", 'href="javascript'))


def test_an_entry_keeps_the_characters_of_paths_and_formulas():
    html = markdown.render_literal(r"D:\garden\_new\*.txt, a*b*c, __init__.py &amp; [x](y)")
    assert html == "<p>D:\\garden\\_new\\*.txt, a*b*c, __init__.py &amp;amp; [x](y)</p>\n"


def test_bold_may_end_in_chinese_punctuation():
    assert "<strong>注意：</strong>" in markdown.render("**注意：**先备份")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 3000,
        "![" * 30_000,
        "*a " * 60_000,
        "|a" * 3000 + "|\n" + "|-" * 3000 + "|\n" + "|a\n" * 3000,
        "[a]: " + "x" * 50_000 + "\n\n" + "[a] " * 1000,
    ],
    ids=["brackets", "images", "emphasis", "empty cells", "references"],
)
def test_text_that_is_slow_to_render_is_shown_plain_and_whole(text):
    assert markdown.render(text + "<b>") == f"<pre>{text}&lt;b&gt;</pre>"


def test_a_long_document_is_still_rendered():
    section = (
        "## Step\n\nRun the **tests** before you tag a release, and read [the notes](https://a.example).\n\n"
    )
    assert markdown.render(section * 1500).count("<strong>tests</strong>") == 1500


def test_a_very_long_line_of_code_is_not_highlighted():
    assert "<span" in markdown.highlight("x = 1; " * 10, "python")
    assert markdown.highlight("x = 1; " * 1000, "python") == "x = 1; " * 1000
