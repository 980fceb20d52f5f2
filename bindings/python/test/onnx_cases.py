"""ONNX's own test cases."""

import importlib

import numpy as np
import onnx.backend.test.case.node


def node_tests(**modules):
    """The cases of some operators, each given with the name of its module.

    Importing one of ONNX's modules of cases records them. Its own collector would import every operator's.
    """
    for name in modules.values():
        with np.errstate(divide="ignore"):
            importlib.import_module(f"onnx.backend.test.case.node.{name}")
    recorded = onnx.backend.test.case.node._NodeTestCases
    return [case for case in recorded if "expanded" not in case.name and case.model.graph.node[0].op_type in modules]
