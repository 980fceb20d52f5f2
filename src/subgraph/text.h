// Builds text in a fixed buffer, for the plan's dump and for error messages.
#pragma once

#include <cstddef>

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// As snprintf does, it drops what does not fit, keeps the buffer terminated and counts the whole length.
class Text {
 public:
  Text(char* buffer, size_t capacity);

  [[gnu::format(printf, 2, 3)]] void print(const char* format, ...);
  // Such as "[2,?,5]".
  void print(const Shape& shape);
  [[nodiscard]] size_t length() const { return length_; }

 private:
  char* buffer_;
  size_t capacity_, length_ = 0;
};

// For a "%s": ShapeText(shape).chars.
struct ShapeText {
  explicit ShapeText(const Shape& shape);
  char chars[96];
};

}  // namespace smx::subgraph
