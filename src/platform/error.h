// How a call fails: it records a message for the calling thread and returns a status.
#pragma once

#include "smxpack.h"

namespace smx {

// Sets the message of smx_last_error() and returns `status`.
[[gnu::cold, gnu::format(printf, 2, 3)]] smx_status fail(smx_status status, const char* format, ...);

}  // namespace smx

// A build without messages checks their arguments, but keeps neither the text nor printf.
#ifdef SMX_NO_MESSAGES
#define SMX_FAIL(status, ...) (true ? (status) : ::smx::fail((status), __VA_ARGS__))
#else
#define SMX_FAIL(status, ...) ::smx::fail((status), __VA_ARGS__)
#endif

// Returns `status`, with a printf-style message, unless `condition` holds.
#define SMX_CHECK(condition, status, ...)   \
  do {                                      \
    if (!(condition)) [[unlikely]] {        \
      return SMX_FAIL(status, __VA_ARGS__); \
    }                                       \
  } while (false)

// The usual case: the caller's argument is wrong.
#define SMX_REQUIRE(condition, ...) SMX_CHECK(condition, smx_status_invalid_parameter, __VA_ARGS__)

// Passes a failure on.
#define SMX_TRY(expression)                                                                \
  do {                                                                                     \
    if (const smx_status tried = (expression); tried != smx_status_success) [[unlikely]] { \
      return tried;                                                                        \
    }                                                                                      \
  } while (false)
