"""The weekly report. Only a POST asks the provider, so no link, reload or preview can."""

from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.pages import forms, responses
from hermes_web.pages.request import Request, translate
from hermes_web.upkeep.report import weekly


class WeekForm(forms.Form):
    until = forms.Text()


class DownloadForm(forms.Form):
    reflection = forms.Text(default=None)


@require_http_methods(["GET", "POST"])
def index(request: Request) -> HttpResponse:
    report, week = _report(request), timedelta(weekly.DAYS)
    context: dict[str, object] = {
        "report": report,
        "earlier": report.last_day - week,
        "later": report.last_day + week if report.last_day < weekly.parse_last_day("") else None,
        "topics": [(topic, weekly.topic_counts(topic)) for topic in report.activity.topics],
        "after": report.last_day + timedelta(1),
        "provider": weekly.reflecting_provider(request.workspace),
        "question": weekly.reflection_question(report),
    }
    if request.method == "POST":
        try:
            context |= {
                "reflection": weekly.ask_reflection(request.workspace, report, translate),
                "has_asked": True,
            }
        except Refusal as refusal:
            context["refusal"] = refusal
    return render(request, "report/index.html", context)


@require_http_methods(["GET", "POST"])
def download(request: Request) -> HttpResponse:
    """Download the report as Markdown. A POST brings the page's reflection, so it is not asked for twice."""
    report = _report(request)
    text = weekly.as_markdown(report, DownloadForm.from_body(request).reflection, translate)
    return responses.download(text, weekly.download_name(report), "text/markdown; charset=utf-8")


def _report(request: Request) -> weekly.Report:
    return weekly.build(request.workspace, weekly.parse_last_day(WeekForm.from_query(request).until))


app_name = "report"
urlpatterns = [
    path("report/", index, name="index"),
    path("report/download", download, name="download"),
]
