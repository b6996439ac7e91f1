"""The traced policy as a .tflite file, played by LiteRT."""

import litert_torch
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import Quantizer, recipe

from majorrl.shipping.checking import Run
from majorrl.shipping.decider import Decider
from majorrl.snapshot import Arrays

litert_torch.config.show_progress = False


def convert(decider: Decider, example: Arrays) -> bytes:
    """For a batch of one, as a device plays: LiteRT's accelerators need fixed shapes."""
    inputs = tuple(torch.from_numpy(array[:1]) for array in example.values())
    model = flatbuffer_utils.read_model_from_bytearray(litert_torch.convert(decider, inputs).model_content())
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    read = {int(tensor) for operator in graph.operators for tensor in operator.inputs}
    names = {f"args_{place}".encode(): name for place, name in enumerate(example)}
    graph.inputs = [tensor for tensor in graph.inputs if tensor in read]
    signature.inputs = [entry for entry in signature.inputs if entry.tensorIndex in read]
    for entry in signature.inputs:
        entry.name = names[entry.name]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def quantise(data: bytes) -> bytes:
    quantizer = Quantizer(bytearray(data), recipe.dynamic_wi8_afp32())
    return bytes(quantizer.quantize(enable_progress_bar=False, enable_progress_report=False).quantized_model)


def annotate(data: bytes, key: str, text: str) -> bytes:
    model, buffer, entry = (
        flatbuffer_utils.read_model_from_bytearray(data),
        schema.BufferT(),
        schema.MetadataT(),
    )
    buffer.data, entry.name, entry.buffer = np.frombuffer(text.encode(), np.uint8), key, len(model.buffers)
    model.buffers, model.metadata = [*model.buffers, buffer], [*(model.metadata or ()), entry]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def load(data: bytes) -> tuple[list[str], Run]:
    """The names of the file's inputs, and a function that runs it row by row."""
    runner = Interpreter(model_content=data, num_threads=1).get_signature_runner()
    inputs = list(runner.get_input_details())

    def run(given: Arrays) -> Arrays:
        rows = [
            runner(**{name: given[name][row, None] for name in inputs}) for row in range(len(given["noise"]))
        ]
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    return inputs, run
