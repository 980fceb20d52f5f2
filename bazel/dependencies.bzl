"""Pinned dependencies for WORKSPACE builds. A repository that the workspace has already is left alone."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")

_FP16_BUILD = """
cc_library(name = "fp16", hdrs = glob(["include/**/*.h"]), includes = ["include"], visibility = ["//visibility:public"])
"""

def _github(name, repository, revision, sha256, archive = "{}.zip", **kwargs):
    maybe(
        http_archive,
        name = name,
        urls = ["https://github.com/{}/archive/{}".format(repository, archive.format(revision))],
        strip_prefix = "{}-{}".format(repository.split("/")[1], revision),
        sha256 = sha256,
        **kwargs
    )

def smxpack_dependencies():
    """Declares what the library needs, at the commits of cmake/dependencies.cmake."""
    _github(
        "FXdiv",
        "Maratyszcza/FXdiv",
        "b408327ac2a15ec3e43352421954f5b1967701d1",
        "ab7dfb08829bee33dca38405d647868fb214ac685e379ec7ef2bebcd234cd44d",
    )
    _github(
        "pthreadpool",
        "google/pthreadpool",
        "d561aae9dfeab38ff595a0ae3e6bbd90b862c5f8",
        "8b1d13195842c9b7e8ef5aa7d9b44ca4168a41b8ae97b4e50db4fcc562211f5b",
    )
    _github(
        "cpuinfo",
        "pytorch/cpuinfo",
        "1e83a2fdd3102f65c6f1fb602c1b320486218a99",
        "ca31f17a86e4db01b5fc05efa1807ddc84c02ba4611464b67e185e8210bf096b",
    )
    _github(
        "fp16",
        "Maratyszcza/FP16",
        "3c54eacb74f6f5e39077300c5564156c424d77ba",
        "0d56bb92f649ec294dbccb13e04865e3c82933b6f6735d1d7145de45da700156",
        build_file_content = _FP16_BUILD,
    )

def smxpack_test_dependencies():
    """Declares what the tests and benchmarks need, in releases that have no dependencies of their own."""
    _github(
        "googletest",
        "google/googletest",
        "release-1.12.1",
        "81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2",
        archive = "refs/tags/{}.tar.gz",
    )
    _github(
        "google_benchmark",
        "google/benchmark",
        "1.7.1",
        "6430e4092653380d9dc4ccb45a1e2dc9259d581f4866dc0759713126056bc1d7",
        archive = "refs/tags/v{}.tar.gz",
    )
