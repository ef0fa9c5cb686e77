"""Says what a trial went through, and which promises held."""

from collections import Counter
from collections.abc import Iterable, Mapping

import click

from chaos.evidence import Evidence

_CASES_SHOWN = 5


def report(seen: Evidence, breaches: Mapping[str, list[str]]) -> None:
    trial, requests = seen.trial, seen.trial.load.requests
    promptings = sum(map(len, trial.model.promptings.values()))
    figures = {
        "seed": trial.seed,
        "conversations": trial.load.conversations,
        "faults": _counted(fault.harm.__name__ for fault in trial.faults),
        "requests": _counted(request.refusal or "answered" for request in requests),
        "runs": _counted(run["status"] for run in seen.runs),
        "runs taken over": sum(r["epoch"] > 1 and r["status"] == "completed" for r in seen.runs),
        "streams resumed": sum(request.resumptions > 0 for request in requests),
        "tool calls": _counted(str(call["outcome"]) for call in seen.tool_calls),
        "tool calls run again": sum(call["attempts"] > 1 for call in seen.tool_calls),
        "model calls": f"{len(seen.model_calls)} on record, in {promptings} requests",
        **trial.figures,
    }
    for name, figure in figures.items():
        click.echo(f"{name:<38}{figure}")
    for promise, cases in breaches.items():
        click.echo(f"BROKEN  {promise}: {len(cases)}" if cases else f"held    {promise}")
        for case in cases[:_CASES_SHOWN]:
            click.echo(f"          {case}")


def _counted(names: Iterable[str]) -> str:
    counts = Counter(names)
    each = ", ".join(f"{times} {name}" for name, times in counts.most_common())
    return f"{counts.total()}: {each}" if counts else "0"
