// The keyword arguments of softmax as the library's options.
#pragma once

#include <nanobind/nanobind.h>
#include <smxpack.h>

#include "bindings/python/native/array.h"

namespace smx::python {

// What the options point to.
struct OptionArrays {
  Array bias, mask, lengths, offsets, sinks;
};

// The quantisation options belong to the tensors, and go to `input` and `output`. None leaves an option at its default.
smx_softmax_options ParseSoftmaxOptions(const nb::dict& keywords, OptionArrays& arrays, smx_input& input,
                                        smx_output& output);

}  // namespace smx::python
