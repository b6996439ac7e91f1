"""One self-contained HTML page for a run or for many."""

import os


def report(*paths: str | os.PathLike[str], to: str | os.PathLike[str]) -> str:
    """Write the page for these runs or sweeps, and return where it is. No run's own code is imported."""
    from majorrl.errors import InputError
    from majorrl.reports.page import render
    from majorrl.reports.reading import read_all
    from majorrl.runs.bucket import absolute
    from majorrl.runs.places import write_file

    location = absolute(to)
    if not location.lower().endswith((".html", ".htm")):  # nor then is it any file of a run
        raise InputError(f"A report is a web page. End {os.fspath(to)!r} with .html.")
    if not paths:
        raise InputError("Name a run folder to report on.")
    write_file(location, render(*read_all(paths)).encode(errors="replace"))
    return location
