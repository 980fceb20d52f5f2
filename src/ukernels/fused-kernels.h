// The microkernels of what follows a softmax, in one compute type.
#pragma once

namespace smx {

struct FusedKernels {};

}  // namespace smx
