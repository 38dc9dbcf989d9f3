import re
from pathlib import Path

TEMPLATES = Path(__file__).parents[2] / "templates"
KEEPS_LINE_BREAKS = re.compile(r'<(?!pre)(\w+)\s[^>]*class="[^"]*\bverbatim\b[^>]*>(.*?)</\1>', re.DOTALL)


def test_the_formatter_has_put_no_line_break_where_the_page_would_show_it():
    found = [
        (file.name, element[2])
        for file in TEMPLATES.rglob("*.html")
        for element in KEEPS_LINE_BREAKS.finditer(file.read_text(encoding="utf-8"))
    ]
    assert found
    assert [name for name, content in found if "\n" in content] == []
