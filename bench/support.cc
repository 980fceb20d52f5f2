#include "bench/support.h"

#include <cstdio>
#include <cstring>
#include <new>
#include <random>

#include "test/support/datatype.h"

namespace smx::bench {

Buffer random_buffer(smx_datatype type, size_t count) {
  constexpr size_t kAlignment = 64;
  // Drawing every element of a large buffer would take longer than timing it.
  constexpr size_t kPeriod = 65521;
  const size_t size = test::element_size(type);
  Buffer buffer(std::aligned_alloc(kAlignment, (count * size / kAlignment + 1) * kAlignment), std::free);
  if (!buffer) throw std::bad_alloc();

  std::mt19937 random(count);
  std::normal_distribution<double> logit(0, 3);
  auto* bytes = static_cast<char*>(buffer.get());
  for (size_t i = 0; i < std::min(count, kPeriod); ++i) {
    double value = logit(random);
    if (test::is_quantized(type)) value = value / kQuantizedScale + (type == smx_datatype_quint8 ? 128 : 0);
    if (type == smx_datatype_bool) value = random() % 4 != 0;
    test::store(type, bytes + i * size, value);
  }
  for (size_t i = kPeriod; i < count; i += kPeriod) {
    std::memcpy(bytes + i * size, bytes, std::min(kPeriod, count - i) * size);
  }
  return buffer;
}

void check(smx_status status) {
  if (status == smx_status_success) return;
  std::fprintf(stderr, "SMXPACK: %s\n", smx_last_error());
  std::exit(EXIT_FAILURE);
}

}  // namespace smx::bench
