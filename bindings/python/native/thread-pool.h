// The package's own threads. PyTorch exports a pthreadpool of its own and a pthreadpool does not survive fork(), so
// the extension brings this small pool instead.
#pragma once

#include <smxpack.h>

#include <cstddef>

namespace smx::python {

// Runs tasks on the caller and on workers that start at first use. A caller that finds the workers busy runs alone.
smx_executor PoolExecutor();

// Sets how many threads, the caller included, later calls use. It waits for a running job.
void SetPoolSize(size_t num_threads);

}  // namespace smx::python
