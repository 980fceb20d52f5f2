"""Runs the softmaxes of unmodified ONNX models in SMXPACK, as a plugin execution provider of ONNX Runtime."""

import threading
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from . import _native
from ._threads import usable_cpus

__all__ = ["PROVIDER_NAME", "ClaimedNode", "claimed", "enable", "library_path"]

PROVIDER_NAME = "SmxpackExecutionProvider"

_OLDEST_HOST = (1, 24)
_registration = threading.Lock()


class ClaimedNode(NamedTuple):
    """A node of the model that runs in SMXPACK."""

    op_type: str
    name: str


def library_path() -> Path:
    """Returns the plugin's path, which programs in other languages can register too."""
    path = Path(_native.__file__).with_name("libsmxpack_onnxruntime.so")
    if not path.exists():
        raise RuntimeError(
            "smxpack was built without its ONNX Runtime provider, because onnxruntime_cxx_api.h was neither found nor "
            "downloaded. Install it again with network access, or with the headers of ONNX Runtime 1.24 on "
            "CMAKE_PREFIX_PATH."
        )
    return path


def _devices(provider: str) -> list[onnxruntime.OrtEpDevice]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]


def enable(session_options: onnxruntime.SessionOptions, *, claim_all: bool = False) -> None:
    """Adds the provider, and after it the host's CPU provider, to the sessions that are made with these options.

    Add any other provider first, and make the sessions without a `providers` argument.

    Args:
        claim_all: also takes the nodes that the provider can run but would not speed up, for its accuracy.
    """
    if not isinstance(session_options, onnxruntime.SessionOptions):
        raise TypeError(f"session_options must be an onnxruntime.SessionOptions, not {type(session_options).__name__}")
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < _OLDEST_HOST:
        raise RuntimeError(f"ONNX Runtime 1.24 or later is needed, not {onnxruntime.__version__}")
    with _registration:
        if not _devices(PROVIDER_NAME):
            onnxruntime.register_execution_provider_library(PROVIDER_NAME, str(library_path()))
    provider_options = {
        "num_threads": str(session_options.intra_op_num_threads or usable_cpus()),
        "claim_all": "1" if claim_all else "0",
    }
    session_options.add_provider_for_devices(_devices(PROVIDER_NAME), provider_options)
    # Unless its own provider is named, the host warns of every node that it keeps.
    session_options.add_provider_for_devices(_devices("CPUExecutionProvider")[:1], {})
    session_options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")


def claimed(session: onnxruntime.InferenceSession) -> list[list[ClaimedNode]]:
    """Lists the groups of nodes that the provider took from a session's model. Each group runs as one subgraph."""
    if PROVIDER_NAME not in session.get_providers():
        return []
    return [
        [ClaimedNode(node.op_type, node.name) for node in group.get_nodes()]
        for group in session.get_provider_graph_assignment_info()
        if group.ep_name == PROVIDER_NAME
    ]
