import os

# ONNX Runtime reads this as it loads, here and in the processes that tests start.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
