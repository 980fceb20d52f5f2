#include "src/platform/parallel.h"

namespace smx {

#ifdef SMX_NO_PTHREADPOOL

smx_executor pool_executor(pthreadpool_t, uint32_t) { return {nullptr, nullptr, 1}; }

#else

namespace {

template <uint32_t kPoolFlags>
void run_on_pool(void* pool, void (*task)(void*, size_t), void* argument, size_t count) {
  pthreadpool_parallelize_1d(static_cast<pthreadpool_t>(pool), task, argument, count, kPoolFlags);
}

}  // namespace

smx_executor pool_executor(pthreadpool_t threadpool, uint32_t flags) {
  return {(flags & SMX_FLAG_YIELD_WORKERS) != 0 ? run_on_pool<PTHREADPOOL_FLAG_YIELD_WORKERS> : run_on_pool<0>,
          threadpool, threadpool != nullptr ? pthreadpool_get_threads_count(threadpool) : 1};
}

#endif

}  // namespace smx

smx_executor smx_pthreadpool_executor(pthreadpool_t threadpool) { return smx::pool_executor(threadpool, 0); }
