#include "src/platform/error.h"

#include <cstdarg>
#include <cstdio>

namespace smx {
namespace {

thread_local char last_error[256];

}  // namespace

smx_status fail(smx_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(last_error, sizeof(last_error), format, arguments);
  va_end(arguments);
  return status;
}

}  // namespace smx

const char* smx_last_error() { return smx::last_error; }
