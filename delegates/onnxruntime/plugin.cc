// The entry points and objects through which ONNX Runtime sees the provider.
#include <onnxruntime_cxx_api.h>
#include <smxpack.h>

#include <charconv>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "delegates/onnxruntime/kernel.h"
#include "delegates/onnxruntime/partition.h"

namespace smx::ort {
namespace {

constexpr const char* kName = "SmxpackExecutionProvider";

// No exception may leave the plugin.
template <typename Body>
OrtStatus* Guard(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, (std::string("SMXPACK: ") + error.what()).c_str());
  }
}

size_t Option(Ort::ConstSessionOptions options, const std::string& name, size_t fallback) {
  const std::string key = "ep.smxpackexecutionprovider." + name;
  const std::string text = options.GetConfigEntryOrDefault(key.c_str(), std::to_string(fallback));
  size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0') {
    throw std::invalid_argument("option " + name + " must be a whole number, not '" + text + "'");
  }
  return value;
}

struct CompiledNode : OrtNodeComputeInfo {
  CompiledNode(const OrtGraph* graph, const OrtNode* fused_node, size_t num_threads)
      : OrtNodeComputeInfo{}, kernel(Ort::ConstGraph(graph), Ort::ConstNode(fused_node), num_threads) {
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = &static_cast<CompiledNode*>(self)->kernel;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* context) {
      return Guard([&] { static_cast<Kernel*>(state)->Compute(context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  Kernel kernel;
};

// One for each session.
class Provider : public OrtEp {
 public:
  Provider(Ort::ConstSessionOptions options, const OrtLogger* logger)
      : OrtEp{},
        logger_(logger),
        // The host does not tell its thread count, which only decides how work is cut.
        num_threads_(Option(options, "num_threads", std::thread::hardware_concurrency())),
        claim_all_(Option(options, "claim_all", 0) != 0) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
      return Guard([&] { static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), support); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                 OrtNodeComputeInfo** compiled, OrtNode**) noexcept {
      const size_t num_threads = static_cast<Provider*>(self)->num_threads_;
      return Guard([&] {
        for (size_t i = 0; i < count; i++) {
          compiled[i] = std::make_unique<CompiledNode>(graphs[i], fused_nodes[i], num_threads).release();
        }
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** compiled, size_t count) noexcept {
      for (OrtNodeComputeInfo* node : std::span(compiled, count)) delete static_cast<CompiledNode*>(node);
    };
  }

 private:
  void Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) const {
    for (const Group& group : Partition(graph, claim_all_)) {
      std::string message = group.reason_to_leave.empty() ? "SMXPACK claims" : "SMXPACK leaves";
      for (const Ort::ConstNode& node : group.nodes) {
        message.append(" ").append(node.GetOperatorType()).append("(").append(node.GetName()).append(")");
      }
      if (!group.reason_to_leave.empty()) message += ": " + group.reason_to_leave;
      ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_INFO, message.c_str());
      if (!group.reason_to_leave.empty()) continue;

      const std::vector<const OrtNode*> nodes(group.nodes.begin(), group.nodes.end());
      const OrtNodeFusionOptions options = {.ort_version_supported = ORT_API_VERSION,
                                            .drop_constant_initializers = true};
      Ort::ThrowOnError(
          Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(), nodes.size(), &options));
    }
  }

  Ort::Logger logger_;
  size_t num_threads_;
  bool claim_all_;
};

// One device stands for all CPUs, as in the host's own provider.
OrtStatus* OfferCpu(OrtEpFactory* factory, const OrtHardwareDevice* const* devices, size_t num_devices,
                    OrtEpDevice** offers, size_t max_offers, size_t* num_offers) noexcept {
  *num_offers = 0;
  for (const OrtHardwareDevice* device : std::span(devices, num_devices)) {
    if (max_offers != 0 && Ort::GetApi().HardwareDevice_Type(device) == OrtHardwareDeviceType_CPU) {
      *num_offers = 1;
      return Ort::GetEpApi().CreateEpDevice(factory, device, nullptr, nullptr, offers);
    }
  }
  return nullptr;
}

// For the services of an accelerator, none of which a CPU provider has.
template <typename Service>
OrtStatus* None(Service** service) {
  *service = nullptr;
  return nullptr;
}

OrtEpFactory MakeFactory() {
  OrtEpFactory factory = {.ort_version_supported = ORT_API_VERSION};
  factory.GetName = [](const OrtEpFactory*) noexcept { return kName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "SMXPACK"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return SMXPACK_VERSION; };
  factory.GetSupportedDevices = OfferCpu;
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*, size_t,
                        const OrtSessionOptions* options, const OrtLogger* logger, OrtEp** provider) noexcept {
    return Guard([&] { *provider = std::make_unique<Provider>(Ort::ConstSessionOptions(options), logger).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept { return None(allocator); };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept { return None(transfer); };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace smx::ort

extern "C" [[gnu::visibility("default")]] OrtStatus* CreateEpFactories(const char* /*registration_name*/,
                                                                       const OrtApiBase* host,
                                                                       const OrtLogger* /*logger*/,
                                                                       OrtEpFactory** factories, size_t max_factories,
                                                                       size_t* num_factories) {
  const OrtApi* api = host->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    return host->GetApi(1)->CreateStatus(ORT_FAIL, "SMXPACK was built with the headers of a later ONNX Runtime");
  }
  Ort::InitApi(api);
  *num_factories = 0;
  return smx::ort::Guard([&] {
    if (max_factories != 0) factories[(*num_factories)++] = new OrtEpFactory(smx::ort::MakeFactory());
  });
}

extern "C" [[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
