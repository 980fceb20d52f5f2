workspace(name = "smxpack")

load("//bazel:dependencies.bzl", "smxpack_dependencies", "smxpack_test_dependencies")

smxpack_dependencies()

smxpack_test_dependencies()
