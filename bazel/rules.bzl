"""The rules that BUILD.bazel is made of."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//:sources.bzl", "KERNEL_COPTS", "LIBRARY_COPTS")

COPTS = ["-std=c++20", "-fvisibility=hidden"] + LIBRARY_COPTS
TEST_COPTS = ["-std=c++20", "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-ffp-contract=off"]

def kernel_libraries(targets):
    """Defines a library for each kernel target, which is empty but on its own CPU.

    Args:
      targets: maps each name to its CPU in @platforms (None for any), its sources and its flags.
    """
    for name, (cpu, patterns, copts) in targets.items():
        srcs = native.glob(patterns, allow_empty = True)
        cc_library(
            name = name,
            srcs = select({"@platforms//cpu:" + cpu: srcs, "//conditions:default": []}) if cpu else srcs,
            copts = COPTS + KERNEL_COPTS + copts,
            linkstatic = True,
            deps = [":headers"],
        )

def program_name(source):
    """Names operators/softmax-test.cc operators-softmax-test, as CMake does."""
    return source[:-len(".cc")].replace("/", "-")
