#include "test/support/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

namespace smx::test {
namespace {

// How many elements a view reaches below its origin (direction -1) or above it (direction 1).
size_t reach(const Shape& shape, const Strides& given, ptrdiff_t direction) {
  if (element_count(shape) == 0) return 0;
  const Strides strides = given.empty() ? dense_strides(shape) : given;
  size_t total = 0;
  for (size_t d = 0; d < shape.size(); ++d) total += (shape[d] - 1) * std::max<ptrdiff_t>(strides[d] * direction, 0);
  return total;
}

size_t span(const Shape& shape, const Strides& strides) {
  return element_count(shape) == 0 ? 0 : reach(shape, strides, -1) + 1 + reach(shape, strides, 1);
}

template <class T>
std::string list(const std::vector<T>& items) {
  std::string text = "[";
  for (const T item : items) text.append(text.size() > 1 ? "," : "").append(std::to_string(item));
  return text + "]";
}

}  // namespace

size_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

Strides dense_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * static_cast<ptrdiff_t>(shape[d]);
  return strides;
}

std::vector<ptrdiff_t> element_offsets(const Shape& shape, const Strides& strides) {
  std::vector<ptrdiff_t> offsets(element_count(shape));
  for (size_t d = shape.size(), block = 1; d-- > 0 && !offsets.empty(); block *= shape[d]) {
    for (size_t i = block; i < block * shape[d]; ++i) offsets[i] = offsets[i - block] + strides[d];
  }
  return offsets;
}

Values broadcast(const Values& values, const Shape& from, const Shape& to) {
  const Strides dense = dense_strides(from);
  Strides strides(to.size() - from.size(), 0);
  for (size_t d = 0; d < from.size(); ++d) strides.push_back(from[d] == 1 ? 0 : dense[d]);
  Values result;
  for (const ptrdiff_t offset : element_offsets(to, strides)) result.push_back(values[offset]);
  return result;
}

Tensor::Tensor(smx_datatype type, Shape shape, Storage storage)
    : type_(type),
      shape_(std::move(shape)),
      storage_(std::move(storage)),
      buffer_(span(shape_, storage_.strides) * element_size(type), storage_.placement),
      origin_(buffer_.data() + reach(shape_, storage_.strides, -1) * element_size(type)) {}

Tensor Tensor::of(smx_datatype type, const Shape& shape, const Values& values, const Storage& storage) {
  Tensor tensor(type, shape, storage);
  tensor.assign(values);
  return tensor;
}

template <class Descriptor>
Descriptor Tensor::describe() const {
  const ptrdiff_t* strides = storage_.strides.empty() ? nullptr : storage_.strides.data();
  return {type_, shape_.size(), shape_.data(), origin_, strides, storage_.scale, storage_.zero_point};
}

const smx_input* Tensor::input() const { return &(input_ = describe<smx_input>()); }
const smx_output* Tensor::output() const { return &(output_ = describe<smx_output>()); }

template <class Visit>
void Tensor::for_each_element(const Visit& visit) const {
  const auto bytes = static_cast<ptrdiff_t>(element_size(type_));
  if (storage_.strides.empty()) {
    for (size_t i = 0, count = size(); i < count; ++i) visit(i, origin_ + i * bytes);
    return;
  }
  size_t i = 0;
  for (const ptrdiff_t offset : element_offsets(shape_, storage_.strides)) visit(i++, origin_ + offset * bytes);
}

void Tensor::assign(const Values& values) const {
  for_each_element([&](size_t i, uint8_t* element) {
    const double value = values.at(i), steps = std::isnan(value) ? 0 : value / storage_.scale;
    store(type_, element, is_quantized(type_) ? steps + storage_.zero_point : value);
  });
}

Values Tensor::values() const {
  Values values(size());
  for_each_element([&](size_t i, const uint8_t* element) {
    const double stored = load(type_, element);
    values[i] = is_quantized(type_) ? (stored - storage_.zero_point) * storage_.scale : stored;
  });
  return values;
}

std::vector<uint8_t> Tensor::bytes() const {
  if (storage_.strides.empty()) return {origin_, origin_ + buffer_.size()};
  const size_t width = element_size(type_);
  std::vector<uint8_t> bytes(size() * width);
  for_each_element([&](size_t i, const uint8_t* element) { std::memcpy(&bytes[i * width], element, width); });
  return bytes;
}

bool Tensor::gaps_untouched() const {
  if (storage_.strides.empty()) return buffer_.margins_untouched();
  std::vector<uint8_t> gaps(buffer_.data(), buffer_.data() + buffer_.size());
  const size_t width = element_size(type_);
  for_each_element([&](size_t, const uint8_t* element) {
    std::fill_n(&gaps[element - buffer_.data()], width, GuardedBuffer::kCanary);
  });
  return buffer_.margins_untouched() &&
         std::all_of(gaps.begin(), gaps.end(), [](uint8_t byte) { return byte == GuardedBuffer::kCanary; });
}

std::string Tensor::description() const {
  std::string text = type_name(type_) + list(shape_);
  if (!storage_.strides.empty()) text += " strides " + list(storage_.strides);
  if (is_quantized(type_)) {
    text += " scale " + std::to_string(storage_.scale) + " zero point " + std::to_string(storage_.zero_point);
  }
  return text;
}

}  // namespace smx::test
