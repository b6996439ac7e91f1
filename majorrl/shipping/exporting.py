"""`majorrl export`: convert, check against torch, and only then write."""

import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from majorrl.api import Code, PathLike, check_league_options
from majorrl.errors import InputError

if TYPE_CHECKING:
    from majorrl.shipping.source import Source


class Format(NamedTuple):
    module: str  # with `convert`, `quantise`, `annotate` and `load`
    extra: str
    libraries: tuple[str, ...]


FORMATS = {
    ".onnx": Format("majorrl.shipping.onnx_file", "export", ("onnx", "onnxruntime", "onnxscript")),
    ".tflite": Format("majorrl.shipping.litert_file", "litert", ("litert_torch",)),
}
TRACED_BATCH = 3  # torch would take a batch of 1 for a constant


def export(
    path: PathLike,
    to: PathLike,
    *,
    member: str | None = None,
    best: bool = False,
    int8: bool = False,
    trust_code: bool = False,
    encoder: Code | None = None,
) -> dict[str, Any]:
    """Write a run's policy to one .onnx or .tflite file, once that is seen to act as it does in torch.

    `member`, `best`, `trust_code` and `encoder` are as for `load`. Returns the `file`, its `bytes`, its
    `inputs` and `outputs`, its largest `difference` from torch, and with `int8` the `agreement` of actions.
    """
    from majorrl.runs.files import write_whole
    from majorrl.runs.folder import RunFolder
    from majorrl.runs.reopening import stored_encoder

    folder, file = RunFolder(path), Path(to).expanduser().absolute()
    check_league_options(folder, best, {} if member is None else {"member": member})
    kind, own = _format_of(file), stored_encoder(folder, encoder, trust_code)

    from majorrl.shipping.source import open_source  # only now, as torch is slow to import

    data, report = build(open_source(folder, member, best, own), kind, int8)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, data)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Choose another --to.") from None
    return {"file": str(file), "bytes": len(data), **report}


def build(source: "Source", kind: Format, int8: bool = False) -> tuple[bytes, dict[str, Any]]:
    """The file's content, and what its check found."""
    import numpy as np

    from majorrl.networks import one_thread
    from majorrl.shipping import checking, description
    from majorrl.shipping.decider import Decider
    from majorrl.shipping.probes import draw_inputs

    example = draw_inputs(source, np.random.default_rng(0), TRACED_BATCH)
    with one_thread(), _hushed():
        runtime = import_module(kind.module)
        try:
            data = runtime.convert(Decider(source, list(example)).eval().requires_grad_(False), example)
            names, run = runtime.load(data)
            outputs = run(example)
        except Exception as error:
            if source.config.encoder:
                mend = "Its encoder must not branch on data, and must count rows by x.shape[0], not len(x)."
            elif kind is not FORMATS[".onnx"]:
                mend = "Export it to .onnx instead."
            else:
                raise
            reason = str(error.__cause__ or error).strip().partition("\n")[0][:160]
            raise InputError(f"This policy cannot be converted: {reason}\n{mend}") from error
        report: dict[str, Any] = {"difference": checking.check_exact(source, run)}
        if int8:
            data = runtime.quantise(data)
            report["agreement"] = checking.check_rounded(source, runtime.load(data)[1])
        facts = description.describe(source, {name: example[name] for name in names}, outputs)
        data = runtime.annotate(
            data, description.KEY, json.dumps(facts | {"int8": int8}, separators=(",", ":"))
        )
    return data, {"member": facts["member"], "inputs": names, "outputs": list(facts["outputs"]), **report}


def _format_of(file: Path) -> Format:
    """No file of a run ends as these do, so none can be replaced."""
    kind = FORMATS.get(file.suffix.lower())
    if kind is None:
        raise InputError(f"--to {file.name}: the name must end in {' or '.join(FORMATS)}.")
    if os.path.isdir(file):  # noqa: PTH112, since Path's raises on a name that is too long
        raise InputError(f"--to {file} is a folder. Name a file.")
    nearest = next(filter(os.path.exists, file.parents))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--to {file}: {nearest} is not a folder that you may write to.")
    if not all(map(find_spec, kind.libraries)):
        raise InputError(f"A {file.suffix} file needs an extra: pip install '.[{kind.extra}]'")
    return kind


@contextmanager
def _hushed() -> Iterator[None]:
    """The converters warn, log and print at length, about nothing that a user could mend."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)
