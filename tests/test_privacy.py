"""What the libraries under Rejoinder would report to their makers."""

import sys

import pytest

from tests.support.machine import python, users_environment


@pytest.mark.skipif(sys.platform != "linux", reason="Knows where Linux keeps the identifier.")
def test_onnx_runtime_makes_no_device_identifier_and_queues_no_events(tmp_path):
    homes = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    code = "import rejoinder, onnxruntime"
    assert python(code, env=users_environment() | homes).wait() == 0
    assert list(tmp_path.rglob("*onnxruntime*")) == []
