// Each softmax microkernel alone, on every target that this CPU can run.
#include <algorithm>
#include <cmath>

#include "test/support/environment.h"
#include "test/support/reference.h"
#include "test/ukernels/tables.h"

namespace smx::test {
namespace {

class SoftmaxKernel : public TableTest {
 protected:
  static const SoftmaxKernels& softmax() { return kernels().softmax[storage()]; }

  Values logits(size_t count) { return random_.normals(count, random_.pick({0.0, 0.0, -24.0, 60.0, -300.0, 2000.0})); }
  Softmax problem(const Shape& shape, bool log) {
    return {storage(), shape, logits(element_count(shape)), log ? SMX_FLAG_LOG : 0U, 1};
  }
  uint32_t stream_or_not() { return random_.pick({0U, kFlagStream}); }
};

TEST_P(SoftmaxKernel, Rmax) {
  for (size_t length = 1; length <= longest(); ++length) {
    // All are negative, so a lane of zero padding would win.
    const Tensor row = Tensor::of(storage(), {length}, random_.uniforms(length, -9, -2));
    for (size_t top = 0; top < length; top += sized(1, 5)) {
      void* element = row.data<char>() + top * element_size(storage());
      store(storage(), element, -1);
      ASSERT_EQ(call(softmax().rmax, row.data(), length), -1) << top << " of " << length;
      store(storage(), element, -kInf);
    }
  }
}

TEST_P(SoftmaxKernel, Raddstoreexpminusmax) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor row = Tensor::of(storage(), {length}, logits(length)), terms(compute(), {length});
    const Values x = row.values();
    const double max = *std::max_element(x.begin(), x.end());
    const double sum = call(softmax().raddstoreexpminusmax, row.data(), length, max, terms.data());
    CompensatedSum total;
    for (const double term : terms.values()) total.add(term);
    ASSERT_LE(ulp_error(compute(), sum, total.value()), 3) << length;
    Reals exact = reference_softmax(x);
    for (Real& term : exact) term *= total.value();
    ASSERT_TRUE(within_bounds(terms, exact));
  }
}

TEST_P(SoftmaxKernel, Vscale) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor terms = Tensor::of(compute(), {length}, random_.uniforms(length, 0, 100)), output(storage(), {length});
    const double sum = round_to(compute(), random_.uniform(100, 1000));
    call(softmax().vscale, terms.data(), length, sum, output.data());
    Reals exact;
    for (const Real term : terms.values()) exact.push_back(term / sum);
    ASSERT_TRUE(within_bounds(output, exact));
  }
}

TEST_P(SoftmaxKernel, Packed) {
  for (size_t channels = 1; channels <= 2 * kPackedVectors * kernels().lanes; ++channels) {
    for (const bool log : {false, true}) {
      if ((log || kernels().lanes <= 2) && channels > kPackedVectors * kernels().lanes) continue;
      const size_t rows = 1 + random_.below(channels % 4 == 1 ? 400 : sized(70, 20));
      const Softmax p = problem({rows, channels}, log);
      ASSERT_FALSE(
          call(softmax().packed[log], p.input.data(), p.output.data(), rows, channels, nullptr, stream_or_not()));
      ASSERT_TRUE(p.verify());
    }
  }
}

TEST_P(SoftmaxKernel, RowsWithMaskedSides) {
  constexpr size_t kRows = 4;
  const size_t bytes = element_size(storage());
  for (size_t channels = 1; channels <= 2 * longest(); channels += sized(1, 3)) {
    for (const bool log : {false, true}) {
      Values values = logits(kRows * channels);
      std::vector<Row> rows(kRows);
      for (size_t r = 0; r < kRows; ++r) {
        Row& row = rows[r];
        row.before = r == 1 ? random_.below(channels + 1) : 0;
        row.after = r >= 1 && r <= 2 ? random_.below(channels - row.before + 1) : 0;
        row.length = channels - row.before - row.after;
        std::fill_n(values.begin() + r * channels, row.before, -kInf);
        std::fill_n(values.begin() + (r + 1) * channels - row.after, row.after, -kInf);
      }
      const Softmax p(storage(), {kRows, channels}, values, log ? SMX_FLAG_LOG : 0);
      const Tensor terms(compute(), {channels});
      for (size_t r = 0; r < kRows; ++r) {
        const size_t offset = (r * channels + rows[r].before) * bytes;
        rows[r].input = rows[r].ahead = p.input.data<char>() + offset;
        rows[r].output = p.output.data<char>() + offset;
      }
      ASSERT_FALSE(call(softmax().rows[log], RowBatch{rows.data(), kRows, 1, terms.data(), channels}, stream_or_not()));
      ASSERT_TRUE(p.verify());
    }
  }
}

TEST_P(SoftmaxKernel, Columns) {
  for (size_t width = 1; width <= longest(); width += sized(1, 3)) {
    for (const bool log : {false, true}) {
      if (softmax().columns[log] == nullptr) continue;
      const size_t channels = 1 + random_.below(40), capacity = random_.pick({256, 4096});
      const Softmax p = problem({2, channels, width}, log);
      const Tensor terms(compute(), {capacity});
      const auto line = static_cast<ptrdiff_t>(width), slice = static_cast<ptrdiff_t>(channels * width);
      const Columns columns = {p.input.data(), p.output.data(), 2,       channels, width, slice, slice, line,
                               line,           terms.data(),    capacity};
      const uint32_t fold = 2 * width <= kernels().lanes && random_.one_in(2) ? kFlagFold : 0;
      ASSERT_FALSE(call(softmax().columns[log], columns, fold | stream_or_not()));
      ASSERT_TRUE(p.verify());
    }
  }
}

TEST_P(SoftmaxKernel, TwoPassesInTheUsualFrame) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Softmax p(storage(), {length}, Random(length).normals(length));
    const Tensor terms(compute(), {length}), from_terms(storage(), {length});
    const double sum = call(softmax().raddexp, p.input.data(), length, terms.data());
    ASSERT_TRUE(call(kernels().proves_usual, sum, length));
    ASSERT_EQ(call(softmax().raddexp, p.input.data(), length, nullptr), sum);
    call(softmax().vexpscale, p.input.data(), p.output.data(), length, sum, stream_or_not());
    ASSERT_TRUE(p.verify());
    call(softmax().vscale, terms.data(), length, sum, from_terms.data());
    ASSERT_EQ(from_terms.values(), p.output.values());
  }
}

TEST_P(SoftmaxKernel, TheSumShowsAnUnusualMaximum) {
  for (const double max : {-300.0, 300.0, 60000.0, kInf, -kInf, kNaN}) {
    const Tensor x = Tensor::of(storage(), {3}, {-kInf, max, -kInf});
    EXPECT_FALSE(call(kernels().proves_usual, call(softmax().raddexp, x.data(), 3U, nullptr), 3U)) << max;
  }
}

TEST_P(SoftmaxKernel, PartialsMergeAndNormalize) {
  for (size_t length = 1; length <= longest(); ++length) {
    for (const bool log : {false, true}) {
      // The pieces may lie far apart, and in different frames.
      Values values = logits(length);
      const Values second = logits(longest() - length + 1);
      values.insert(values.end(), second.begin(), second.end());
      const Softmax p(storage(), {values.size()}, values, log ? SMX_FLAG_LOG : 0);
      const Partial head = call(softmax().rpartial, p.input.data(), length);
      const Partial tail =
          call(softmax().rpartial, p.input.data<char>() + length * element_size(storage()), second.size());
      call(softmax().normalize[log], p.input.data(), p.output.data(), values.size(), call(kernels().merge, head, tail),
           stream_or_not());
      ASSERT_TRUE(p.verify()) << "cut at " << length;
    }
  }
}

TEST_P(SoftmaxKernel, WholeKernelsReportANaNRow) {
  for (const bool log : {false, true}) {
    const Tensor x = Tensor::of(storage(), {3}, {0, kInf, 0}), y(storage(), {3}), terms(compute(), {256});
    EXPECT_TRUE(call(softmax().packed[log], x.data(), y.data(), 1U, 3U, x.data(), 0U));
    const Row row = {x.data(), y.data(), 3, 0, 0, x.data(), nullptr};
    EXPECT_TRUE(call(softmax().rows[log], RowBatch{&row, 1, 1, terms.data(), 3}, 0U));
    if (softmax().columns[log] == nullptr) continue;
    EXPECT_TRUE(call(softmax().columns[log], Columns{x.data(), y.data(), 1, 1, 3, 3, 3, 3, 3, terms.data(), 256}, 0U));
  }
}

bool has_softmax(const ComputeKernels& kernels, smx_datatype type) { return kernels.softmax[type].rmax != nullptr; }

INSTANTIATE_TEST_SUITE_P(, SoftmaxKernel, testing::ValuesIn(tables(has_softmax)), table_name);

}  // namespace
}  // namespace smx::test
