# PyTorch's delegate is part of the Python extension, which builds it.
add_subdirectory(onnxruntime)
