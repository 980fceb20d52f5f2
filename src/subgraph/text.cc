#include "src/subgraph/text.h"

#include <cstdarg>
#include <cstdio>

namespace smx::subgraph {

Text::Text(char* buffer, size_t capacity) : buffer_(buffer), capacity_(capacity) {
  if (capacity != 0) buffer[0] = '\0';
}

void Text::print(const char* format, ...) {
  const size_t room = length_ < capacity_ ? capacity_ - length_ : 0;
  va_list arguments;
  va_start(arguments, format);
  length_ += std::vsnprintf(room != 0 ? buffer_ + length_ : nullptr, room, format, arguments);
  va_end(arguments);
}

void Text::print(const Shape& shape) {
  print("[");
  for (size_t i = 0; i < shape.rank; ++i) {
    const size_t dim = shape.dims[i];
    if (i != 0) print(",");
    if (dim < SMX_SAME_SIZE) {
      print("%zu", dim);
    } else {
      print(dim == kUnknown ? "?" : "same");
    }
  }
  print("]");
}

ShapeText::ShapeText(const Shape& shape) { Text(chars, sizeof(chars)).print(shape); }

}  // namespace smx::subgraph
