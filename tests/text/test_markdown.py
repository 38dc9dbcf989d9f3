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
