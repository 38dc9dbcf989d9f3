"""Sending a page's forms as a browser without JavaScript would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin


@dataclass
class Button:
    address: str
    fields: list
    """The form's, as (name, value)."""
    own: list
    label: str = ""
    classes: list = field(default_factory=list)

    def data(self, **changes):
        """A change to None leaves that field out."""
        sent = {}
        for name, value in [*self.fields, *self.own]:
            sent.setdefault(name, []).append(value)
        return {name: value for name, value in (sent | changes).items() if value is not None}


class _Forms(HTMLParser):
    def __init__(self, address):
        super().__init__()
        self.address, self.buttons = address, []
        self.action = self.fields = self.select = self.open = None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "form" and given.get("method") == "post":
            self.action, self.fields = urljoin(self.address, given.get("action", "")), []
        elif self.fields is None:
            return
        elif tag == "input" and name and given.get("type") != "file":
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                self.fields.append([name, given.get("value", "on" if "checked" in given else "")])
        elif tag in ("textarea", "select") and name:
            self.fields.append([name, "" if tag == "textarea" else None])
            self.open = tag
        elif tag == "option" and self.open == "select":
            if self.fields[-1][1] is None or "selected" in given:
                self.fields[-1][1] = given.get("value", "")
        elif tag == "button":
            address = urljoin(self.action, given.get("formaction", ""))
            own = [(name, given.get("value", ""))] if name else []
            self.buttons.append(Button(address, self.fields, own, classes=given.get("class", "").split()))
            self.open = tag

    def handle_data(self, data):
        if self.open == "button":
            self.buttons[-1].label += data
        elif self.open == "textarea":
            self.fields[-1][1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag == self.open:
            self.open = None
        elif tag == "form":
            self.fields = None


def buttons(response):
    """Every button that posts a form, apart from those of the frame."""
    forms = _Forms(response.wsgi_request.get_full_path())
    forms.feed(response.text.partition("<main")[2])
    return forms.buttons


def submit(client, response, label, follow=False, **changes):
    """Press the first button whose text starts with `label`, after changing some fields."""
    found = [button for button in buttons(response) if button.label.strip().startswith(label)]
    assert found, [button.label for button in buttons(response)]
    return client.post(found[0].address, found[0].data(**changes), follow=follow)
