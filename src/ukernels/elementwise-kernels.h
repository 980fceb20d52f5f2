// The microkernels of the element-wise nodes, in one compute type.
#pragma once

namespace smx {

struct ElementwiseKernels {};

}  // namespace smx
