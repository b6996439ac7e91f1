"""Many runs from one file."""

import os
from typing import Any


def sweep(
    file: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Train whichever of the file's trials are not finished, and write their results and a report.

    `settings` override the file's in every trial. `dry_run` only checks the trials and says where each
    stands. Returns the results, with `out` and `report`. A trial's failure is a result, and is not raised.
    """
    from majorrl.sweeps.conduct import conduct

    return conduct(file, out, settings, dry_run, quiet)
