"""The `export` command."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from majorrl.cli.words import AsJson, Folder
from majorrl.shipping import exporting


def export(
    folder: Folder,
    to: Annotated[str, typer.Option(metavar="FILE", help="NAME.onnx, or NAME.tflite for LiteRT.")],
    member: Annotated[str | None, typer.Option(metavar="NAME", help="A league's member.")] = None,
    best: Annotated[bool, typer.Option("--best", help="Use the best checkpoint, not the newest.")] = False,
    int8: Annotated[bool, typer.Option("--int8", help="Round the dense layers' weights to bytes.")] = False,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Import the encoder that the run names.")
    ] = False,
    encoder: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="Import this one, if the run's has moved.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's policy to one file that plays without majorrl."""
    with redirect_stdout(sys.stderr):  # where the user's code prints
        result = exporting.export(
            folder, to, member=member, best=best, int8=int8, trust_code=trust_code, encoder=encoder
        )
    if as_json:
        print(json.dumps(result))
        return
    whose = f"{result['member']} to " if result["member"] else ""
    print(f"Wrote {whose}{result['file']} ({result['bytes'] / 1000:,.0f} KB).")
    print(f"Inputs: {', '.join(result['inputs'])}\nOutputs: {', '.join(result['outputs'])}")
    exact = f"differs from torch by {result['difference']:.1e} at most"
    if int8:
        print(f"Before rounding it {exact}. After, {result['agreement']:.1%} of its actions are the same.")
    else:
        print(f"It {exact}, at batch sizes 1 and 7.")
