"""The traced policy as ONNX, played by onnxruntime."""

import sys
import tempfile
from pathlib import Path

import onnx
import onnx_ir as ir
import onnx_ir.passes.common as passes
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript import optimizer
from torch.export import Dim

from majorrl.shipping.checking import Run
from majorrl.shipping.decider import Decider
from majorrl.snapshot import Arrays

OPSET = 18  # the oldest that torch writes, for the sake of old runtimes on devices


def convert(decider: Decider, example: Arrays) -> bytes:
    inputs = tuple(map(torch.from_numpy, example.values()))
    traced = torch.export.export(decider, inputs, dynamic_shapes=(({0: Dim.DYNAMIC},) * len(inputs),))
    program = torch.onnx.export(
        traced,
        input_names=list(example),
        output_names=list(decider(*inputs)),
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    )
    assert program
    _simplify(program.model)
    graph = program.model.graph
    program.rename_axes({str(value.shape[0]): "batch" for value in graph.inputs if value.shape})
    for unread in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unread)
    model = program.model_proto
    # These hold stack traces with this machine's paths, and are most of a small file.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        part.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    return bytes(model.SerializeToString())


def quantise(data: bytes) -> bytes:
    """Each dense layer's weights as int8, of which 7 bits are used: more overflow on CPUs without VNNI."""
    with tempfile.TemporaryDirectory() as folder:
        small, model = Path(folder) / "int8.onnx", onnx.load_from_string(data)
        quantize_dynamic(
            model, small, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
        model = onnx.load(small)
    model.graph.ClearField("value_info")
    return bytes(model.SerializeToString())


def annotate(data: bytes, key: str, text: str) -> bytes:
    model = onnx.load_from_string(data)
    onnx.helper.set_model_props(model, {key: text})
    return bytes(model.SerializeToString())


def load(data: bytes) -> tuple[list[str], Run]:
    """The names of the file's inputs, and a function that runs it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    inputs, outputs = ([end.name for end in ends] for ends in (session.get_inputs(), session.get_outputs()))

    def run(given: Arrays) -> Arrays:
        return dict(zip(outputs, session.run(outputs, {name: given[name] for name in inputs}), strict=True))

    return inputs, run


def _simplify(model: ir.Model) -> None:
    """Without onnxscript's rewriting of patterns, which is slow on a large team and gains no speed."""
    # A weight that is rearranged before its use is stored so, however large, or int8 would pass it over.
    optimizer.fold_constants(model, input_size_limit=sys.maxsize, output_size_limit=sys.maxsize)
    ir.passes.Sequential(
        passes.RemoveUnusedNodesPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.NameFixPass(),
    )(model)
