// Uses the provider from C++, on a model from a float input "x" of shape [1, 3] to a float output "y".
//   example libsmxpack_onnxruntime.so model.onnx
#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("usage: example PLUGIN MODEL\n", stderr);
    return 2;
  }
  const std::string provider = "SmxpackExecutionProvider";
  Ort::Env env;
  env.RegisterExecutionProviderLibrary(provider.c_str(), argv[1]);
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [&](Ort::ConstEpDevice device) { return device.EpName() != provider; });

  Ort::SessionOptions options;
  Ort::KeyValuePairs provider_options;
  provider_options.Add("claim_all", "1");  // A softmax this small would otherwise stay with the host.
  options.AppendExecutionProvider_V2(env, devices, provider_options);
  options.AddConfigEntry("session.record_ep_graph_assignment_info", "1");
  Ort::Session session(env, argv[2], options);

  std::array<float, 3> logits = {0, -23, -46};
  const std::array<int64_t, 2> shape = {1, 3};
  const Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const Ort::Value x = Ort::Value::CreateTensor(memory, logits.data(), logits.size(), shape.data(), shape.size());
  const char* input_name = "x";
  const char* output_name = "y";
  const std::vector<Ort::Value> y = session.Run(Ort::RunOptions(), &input_name, &x, 1, &output_name, 1);

  const auto* values = y[0].GetTensorData<float>();
  std::printf("%s: %.4g %.4g %.4g\n", session.GetEpGraphAssignmentInfo()[0].GetEpName().c_str(), values[0], values[1],
              values[2]);
  return 0;
} catch (const Ort::Exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
