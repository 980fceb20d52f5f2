// Climbs towards the row with the largest error, which random rows fall well short of.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>

#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

std::string spelled(const Values& row) {
  std::ostringstream text;
  for (const double logit : row) text << ' ' << std::hexfloat << logit;
  return text.str();
}

// A row, repeated in `inner` columns.
class Climber {
 public:
  Climber(smx_datatype type, uint32_t flags, size_t channels, size_t inner)
      : softmax_(type, {channels, inner}, Values(channels * inner), flags, 0), inner_(inner) {}

  // Changes one logit at a time, and keeps each change that does not lower the error.
  double climb(Random& random, size_t steps) {
    const double centre = random.pick({0.0, 0.0, -20.0, 30.0, -150.0, 250.0}), spread = random.pick({0.1, 1.0, 6.0});
    Values row = random.normals(softmax_.input.shape()[0], centre, spread);
    // Half of the rows start as one logit among many equal ones.
    if (random.one_in(2)) std::fill(row.begin() + 1, row.end(), row.back());
    double worst = 0;
    for (size_t step = 0; step < steps; ++step) {
      double& logit = row[random.below(row.size())];
      const double before = logit;
      logit = random.one_in(2) ? logit + random.between(-40, 40) * ulp(softmax_.input.type(), logit)
                               : centre + random.uniform(-1, 1) * random.pick({spread, 40.0});
      const double error = error_of(row);
      if (error < worst) logit = before;
      worst = std::max(worst, error);
    }
    EXPECT_LE(worst, max_ulp_error(softmax_.input.type())) << softmax_.description() << "\nrow" << spelled(row);
    return worst;
  }

 private:
  double error_of(Values& row) const {
    const smx_datatype type = softmax_.input.type();
    for (double& logit : row) logit = round_to(type, logit);
    softmax_.input.assign(broadcast(row, {row.size(), 1}, softmax_.input.shape()));
    const Values got = softmax_.result();
    const Reals exact = reference_softmax(row, softmax_.options.flags, type);
    double worst = 0;
    for (size_t c = 0; c < row.size(); ++c) worst = std::max(worst, ulp_error(type, got[c * inner_], exact[c]));
    return worst;
  }

  Softmax softmax_;
  size_t inner_;
};

void search(size_t climbs, size_t steps) {
  Random random(1);
  for (const smx_datatype type : {kF32, kF64}) {
    for (const uint32_t flags : kPlainAndLog) {
      double worst = 0;
      size_t worst_channels = 0, worst_inner = 0;
      for (size_t climb = 0; climb < climbs; ++climb) {
        const size_t channels = random.between(2, random.pick({12, 32, 32, 64, 256, 400})),
                     inner = random.pick({1, 1, 2, 9});
        const double error = Climber(type, flags, channels, inner).climb(random, steps);
        if (error > worst) worst_channels = channels, worst_inner = inner;
        worst = std::max(worst, error);
      }
      std::printf("%s %-12s %.2f ULP on %zu x %zu\n", type_name(type), flags != 0 ? "log-softmax" : "softmax", worst,
                  worst_channels, worst_inner);
    }
  }
}

TEST(WorstCase, ShortSearch) { search(sized(40, 4), sized(400, 100)); }

// The long search found these, on which each rounding of a plain five-level sum goes the same way.
TEST(WorstCase, RowsFoundBefore) {
  const Values rows[] = {
      {0x1.676078p-4,  -0x1.aac6e6p-5, -0x1.7572f4p+2, 0x1.0ab34cp+4, -0x1.b0c706p-5, 0x1.95e78ap-4,
       -0x1.ef822cp+2, 0x1.9b4beap-7,  -0x1.c809ap-6,  0x1.b42fcep-5, 0x1.876b34p-4,  0x1.1b4124p-5,
       0x1.927ed8p-4,  -0x1.d4ba34p-5, 0x1.b2f1ccp-5,  0x1.2cad2ap+2, -0x1.faa8cp+2,  -0x1.5aa1b4p-5,
       -0x1.a9d2b8p-9, -0x1.5833dcp-9, -0x1.5a5306p-5, -0x1.95d7fcp-6},
      {0x1.5e54eap-4,  -0x1.11828cp+3, 0x1.aa7c0ap-3,  -0x1.315114p-3, -0x1.d0feap-5,  -0x1.1d94b2p-4, -0x1.3ca086p-4,
       0x1.0935e2p-4,  -0x1.736888p-4, 0x1.a6ae84p+3,  0x1.1378c8p-3,  0x1.400162p-4,  0x1.36c3e8p-4,  0x1.2ff92ep-6,
       -0x1.23899cp-4, -0x1.58046ep-3, -0x1.e1e38p-5,  -0x1.22452cp-5, 0x1.4cc5b8p-6,  -0x1.eee1a8p-6, -0x1.271746p-3,
       0x1.7daef4p-4,  0x1.9d908ep-8,  -0x1.eceeecp-7, 0x1.b5f91p-5,   -0x1.08d32ap-5, 0x1.b7d234p-8,  0x1.3b8d1ap-2,
       0x1.d4f5fcp-7,  -0x1.401228p-7, -0x1.3237aap-5}};
  for (const Values& row : rows) EXPECT_TRUE(Softmax(kF32, {row.size()}, row).check());
}

// For scripts/measure-error.sh.
TEST(WorstCase, DISABLED_LongSearch) { search(150, 8000); }

}  // namespace
}  // namespace smx::test
