// Each softmax microkernel alone, for every storage type on every instruction set that this CPU has.
#include <vector>

#include "bench/ukernels/registry.h"
#include "src/platform/floating-point.h"

namespace smx::bench {
namespace {

using benchmark::State;

struct Buffers {
  Buffer x, y, terms;
};

class Adder {
 public:
  Adder(const Table& table, smx_datatype type) : table_(table), kernels_(table.kernels->softmax[type]), type_(type) {}

  void add_steps() const {
    const SoftmaxKernels& kernels = kernels_;
    add_call("rmax", "", kLength, [&](const Buffers& b) { return [&] { kernels.rmax(b.x.get(), kLength); }; });
    add_call("raddstoreexpminusmax", "", kLength, [&](const Buffers& b) {
      return [&, max = kernels.rmax(b.x.get(), kLength)] {
        kernels.raddstoreexpminusmax(b.x.get(), kLength, max, b.terms.get());
      };
    });
    add_call("vscale", "", kLength, [&](const Buffers& b) {
      const double max = kernels.rmax(b.x.get(), kLength);
      return [&, sum = kernels.raddstoreexpminusmax(b.x.get(), kLength, max, b.terms.get())] {
        kernels.vscale(b.terms.get(), kLength, sum, b.y.get());
      };
    });
    add_call("raddexp", "", kLength,
             [&](const Buffers& b) { return [&] { kernels.raddexp(b.x.get(), kLength, nullptr); }; });
    add_call("vexpscale", "", kLength, [&](const Buffers& b) {
      return [&, sum = kernels.raddexp(b.x.get(), kLength, nullptr)] {
        kernels.vexpscale(b.x.get(), b.y.get(), kLength, sum, 0);
      };
    });
    add_call("rpartial", "", kLength, [&](const Buffers& b) { return [&] { kernels.rpartial(b.x.get(), kLength); }; });
  }

  void add_fused(bool log) const {
    const std::string prefix = log ? "log_" : "";
    add_call(prefix + "normalize", "", kLength, [&kernels = kernels_, log](const Buffers& b) {
      return [&, whole = kernels.rpartial(b.x.get(), kLength)] {
        kernels.normalize[log](b.x.get(), b.y.get(), kLength, whole, 0);
      };
    });
    for (const size_t channels : {2, 7, 21, 64}) {
      if (channels <= kPackedVectors * table_.kernels->lanes) add_packed(prefix + "packed", log, channels);
    }
    for (const size_t channels : {197, 2048}) add_rows(prefix + "rows", log, channels);
    add_columns(prefix + "columns", log, 21, 128);
    add_columns(prefix + "columns", log, 256, 3);
  }

 private:
  static std::string shape(size_t rows, size_t length) { return std::to_string(rows) + "x" + std::to_string(length); }

  // `prepare` returns the call to time, given buffers of `elements`.
  template <class Prepare>
  void add_call(const std::string& name, const std::string& detail, size_t elements, Prepare prepare) const {
    add(name, table_, join(test::type_name(type_), detail),
        [=, type = type_, number_type = table_.number_type](State& state) {
          const Buffers buffers = {random_buffer(type, elements), random_buffer(type, elements),
                                   random_buffer(number_type, kScratchLength)};
          const FloatingPointScope scope;
          measure(state, elements, prepare(buffers));
        });
  }

  void add_packed(const std::string& name, bool log, size_t channels) const {
    const size_t rows = kLength / channels;
    add_call(name, shape(rows, channels), rows * channels, [=, packed = kernels_.packed[log]](const Buffers& b) {
      return [=, x = b.x.get(), y = b.y.get()] { packed(x, y, rows, channels, x, 0); };
    });
  }

  void add_rows(const std::string& name, bool log, size_t channels) const {
    constexpr size_t kRows = 16;
    const size_t pitch = channels * test::element_size(type_);
    add_call(name, shape(kRows, channels), kRows * channels, [=, kernel = kernels_.rows[log]](const Buffers& b) {
      std::vector<Row> rows;
      for (size_t offset = 0; offset < kRows * pitch; offset += pitch) {
        const char* x = static_cast<const char*>(b.x.get()) + offset;
        rows.push_back({.input = x, .output = static_cast<char*>(b.y.get()) + offset, .length = channels, .ahead = x});
      }
      return [=, terms = b.terms.get()] { kernel({rows.data(), kRows, 1, terms, kRows * channels}, 0); };
    });
  }

  void add_columns(const std::string& name, bool log, size_t channels, size_t width) const {
    if (kernels_.columns[log] == nullptr) return;
    const auto stride = static_cast<ptrdiff_t>(width);
    const uint32_t flags = 2 * width <= table_.kernels->lanes ? kFlagFold : 0;
    add_call(name, shape(channels, width), channels * width, [=, kernel = kernels_.columns[log]](const Buffers& b) {
      const Columns columns = {.input = b.x.get(),
                               .output = b.y.get(),
                               .slices = 1,
                               .channels = channels,
                               .width = width,
                               .input_stride = stride,
                               .output_stride = stride,
                               .terms = b.terms.get(),
                               .terms_capacity = kScratchLength};
      return [=] { kernel(columns, flags); };
    });
  }

  static constexpr size_t kScratchLength = 2 * kLength;

  const Table& table_;
  const SoftmaxKernels& kernels_;
  smx_datatype type_;
};

void add_merge(const Table& table) {
  add("merge", table, "", [=](State& state) {
    const Buffer x = random_buffer(table.number_type, kLength);
    const auto rpartial = table.kernels->softmax[table.number_type].rpartial;
    const Partial a = rpartial(x.get(), kLength), b = rpartial(x.get(), kLength / 8);
    measure(state, 1, [&] { table.kernels->merge(a, b); });
  });
}

void add_softmax_kernels(const Table& table) {
  add_merge(table);
  for (size_t type = 0; type < kDatatypeCount; ++type) {
    if (table.kernels->softmax[type].rmax == nullptr) continue;
    const Adder adder(table, static_cast<smx_datatype>(type));
    adder.add_steps();
    for (const bool log : {false, true}) adder.add_fused(log);
  }
}

const bool kAdded = for_each_table(add_softmax_kernels);

}  // namespace
}  // namespace smx::bench
