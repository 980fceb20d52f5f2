// ONNX's own test data for Softmax and LogSoftmax, and a sweep of shapes and axes under both of its meanings.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

#ifdef SMX_TEST_ONNX_DATA

// A protocol buffer, read far enough to find a node's attributes and a tensor's bytes.
struct Message {
  explicit Message(const std::string& bytes) {
    size_t at = 0;
    const auto varint = [&] {
      uint64_t value = 0;
      for (int shift = 0;; shift += 7) {
        const auto byte = static_cast<uint8_t>(bytes.at(at++));
        value |= uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return value;
      }
    };
    while (at < bytes.size()) {
      const uint64_t key = varint(), value = varint();
      if (key % 8 == 0) {
        numbers[key / 8].push_back(static_cast<int64_t>(value));
      } else {
        strings[key / 8].push_back(bytes.substr(at, value));
        at += value;
      }
    }
  }

  static Message read(const std::filesystem::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return Message(bytes.str());
  }

  [[nodiscard]] Message child(uint64_t field) const { return Message(strings.at(field).at(0)); }

  std::map<uint64_t, std::vector<int64_t>> numbers;
  std::map<uint64_t, std::vector<std::string>> strings;
};

// Field numbers from onnx.proto.
constexpr uint64_t kModelGraph = 7, kModelOpset = 8, kOpsetVersion = 2, kGraphNode = 1, kNodeType = 4,
                   kNodeAttribute = 5, kAttributeInteger = 3, kTensorDims = 1, kTensorBytes = 9;

Tensor read_tensor(const std::filesystem::path& path) {
  const Message message = Message::read(path);
  const std::vector<int64_t>& dims = message.numbers.at(kTensorDims);
  Tensor tensor(kF32, Shape(dims.begin(), dims.end()));
  std::memcpy(tensor.data(), message.strings.at(kTensorBytes).at(0).data(), tensor.size() * sizeof(float));
  return tensor;
}

TEST(Onnx, OfficialTestData) {
  std::map<bool, int> cases_by_oldness;
  for (const char* collection : {"node", "pytorch-converted"}) {
    for (const auto& entry :
         std::filesystem::directory_iterator(std::filesystem::path(SMX_TEST_ONNX_DATA) / collection)) {
      // An expanded case spells the same data out in other operators.
      const std::string name = entry.path().filename();
      if (name.find("oftmax") == std::string::npos || name.find("_expanded") != std::string::npos) continue;
      SCOPED_TRACE(name);
      const Message model = Message::read(entry.path() / "model.onnx"),
                    node = model.child(kModelGraph).child(kGraphNode);
      const bool old = model.child(kModelOpset).numbers.at(kOpsetVersion).at(0) < 13;
      const bool log = node.strings.at(kNodeType).at(0) == "LogSoftmax";
      int64_t axis = old ? 1 : -1;
      if (node.strings.contains(kNodeAttribute)) axis = node.child(kNodeAttribute).numbers.at(kAttributeInteger).at(0);

      const Tensor input = read_tensor(entry.path() / "test_data_set_0/input_0.pb");
      const Softmax softmax(input, Tensor(kF32, input.shape()),
                            (log ? SMX_FLAG_LOG : 0) | (old ? SMX_FLAG_FLATTEN_FROM_AXIS : 0), axis);
      ASSERT_TRUE(softmax.check());
      // ONNX's results carry their own f32 rounding, so this is looser than the check above.
      const Values expected = read_tensor(entry.path() / "test_data_set_0/output_0.pb").values();
      EXPECT_TRUE(within_bounds(softmax.output, Reals(expected.begin(), expected.end()), Values(input.size(), 5e-7)));
      ++cases_by_oldness[old];
    }
  }
  EXPECT_GE(cases_by_oldness[false], 14);
  EXPECT_GE(cases_by_oldness[true], 6);
}

#else

TEST(Onnx, OfficialTestData) { GTEST_SKIP() << "configure with SMXPACK_ONNX_TEST_DATA"; }

#endif

TEST(Onnx, EveryShapeOfOneFourAndSeven) {
  constexpr size_t kSizes[] = {1, 4, 7};
  Random random(1);
  for (size_t code = 0; code < 81; ++code) {
    const Shape shape = {kSizes[code / 27], kSizes[code / 9 % 3], kSizes[code / 3 % 3], kSizes[code % 3]};
    const Values logits = random.normals(element_count(shape));
    for (const int32_t axis : {-3, -1, 0, 1, 2, 3}) {
      for (const uint32_t meaning : {0, SMX_FLAG_FLATTEN_FROM_AXIS}) {
        for (const uint32_t mode : kPlainAndLog) {
          if (small_run && !random.one_in(4)) continue;
          ASSERT_TRUE(Softmax(kF32, shape, logits, meaning | mode, axis).check());
        }
      }
    }
  }
}

}  // namespace
}  // namespace smx::test
