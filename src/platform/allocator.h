// The heap, as the user configured it.
#pragma once

#include "smxpack.h"

namespace smx {

// The allocator for a new object. The object keeps this copy, so it can outlive a change of allocator.
smx_allocator current_allocator();

}  // namespace smx
