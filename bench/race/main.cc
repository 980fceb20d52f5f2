// Times SMXPACK beside its peers. scripts/race.sh builds and runs this; docs/benchmarks.md explains it.
#include <dlfcn.h>
#include <getopt.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <random>
#include <stdexcept>
#include <system_error>

#include "bench/race/heat.h"
#include "bench/race/report.h"
#include "bench/race/sets.h"

namespace smx::race {
namespace {

constexpr const char* kUsage = R"(usage: scripts/race.sh [OPTION]... [PROBLEM[:WORD]...]...

A problem is OUTERxCHANNELS[xINNER], a named shape or a set. The default is f32.
  listed sets   f32 types int8 bias causal ragged logsumexp cross-entropy top-k top-p chains long-row huge
  drawn sets    random (or one family: short attention vocabulary inner) patterns sweep curve

Words
  operation     log logsumexp cross-entropy top-k=K top-p
  types         f32 f16 bf16 f64 s8 u8, then to-TYPE for another output type
  attention     heads=N scale soft-cap bias key-bias sinks nan-guard ragged
  masks         mask causal window lengths, then fill or additive
  data          half-masked half-filled dominant high low sorted flat peaked
  running       stateless operator subgraph in-place unaligned threads=N

Options
  --quick            time each problem for 0.25 s, not 1.5 s
  --milliseconds N   time each problem for this long
  --peers A,B        of xnnpack, onednn, onnxruntime, pytorch and llama; or none
  --baseline FILE    also time a saved copy of the SMXPACK module, build-race/smxpack.so
  --isa NAME         cap SMXPACK and the peers at avx512 or avx2
  --seed N           repeat a draw
  --count N          problems drawn from each family (8)
  --max-elements N   the largest tensor drawn
  --csv FILE         append the results to a file
  --list             print the named shapes
)";

struct Settings {
  double seconds = 1.5;
  std::vector<std::string> peers = {"xnnpack", "onednn", "onnxruntime", "pytorch", "llama"};
  std::string baseline;
  std::string isa;
  std::string csv;
  Draw draw;
  std::vector<Problem> problems;
};

Settings parse_arguments(int argc, char** argv) {
  constexpr auto kOptions = std::to_array<option>({
      {"quick", no_argument, nullptr, 'q'},
      {"milliseconds", required_argument, nullptr, 't'},
      {"peers", required_argument, nullptr, 'p'},
      {"baseline", required_argument, nullptr, 'b'},
      {"isa", required_argument, nullptr, 'i'},
      {"seed", required_argument, nullptr, 's'},
      {"count", required_argument, nullptr, 'n'},
      {"max-elements", required_argument, nullptr, 'm'},
      {"csv", required_argument, nullptr, 'c'},
      {"list", no_argument, nullptr, 'l'},
      {"help", no_argument, nullptr, 'h'},
      {},
  });
  Settings settings;
  settings.draw.seed = 1 + std::random_device()() % 99999;
  for (int letter = 0; (letter = getopt_long(argc, argv, "h", kOptions.data(), nullptr)) != -1;) {
    if (letter == 'q') settings.seconds = 0.25;
    if (letter == 't') settings.seconds = static_cast<double>(parse_count(optarg)) / 1000;
    if (letter == 'p') settings.peers = split(optarg, ',');
    if (letter == 'b') settings.baseline = optarg;
    if (letter == 'i') settings.isa = optarg;
    if (letter == 's') settings.draw.seed = parse_count(optarg);
    if (letter == 'n') settings.draw.count = parse_count(optarg);
    if (letter == 'm') settings.draw.max_elements = parse_count(optarg);
    if (letter == 'c') settings.csv = optarg;
    if (letter == 'l') list_sets();
    if (letter == 'h') std::fputs(kUsage, stdout);
    if (letter == 'l' || letter == 'h') std::exit(0);
    if (letter == '?') throw std::invalid_argument("see --help");
  }
  if (!settings.isa.empty() && settings.isa != "avx512" && settings.isa != "avx2") {
    throw std::invalid_argument("--isa is avx512 or avx2, not '" + settings.isa + "'");
  }

  std::vector<std::string> arguments(argv + optind, argv + argc);
  if (arguments.empty()) arguments = {"f32"};
  for (const std::string& argument : arguments) {
    std::ranges::copy(expand(argument, settings.draw), std::back_inserter(settings.problems));
  }
  std::erase(settings.peers, "none");
  const auto samples = [](const Problem& problem) { return problem.operation == Operation::kTopP; };
  if (std::ranges::none_of(settings.problems, samples)) std::erase(settings.peers, "llama");
  return settings;
}

Field load_field(const Settings& settings) {
  const std::filesystem::path directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  Field field;
  const auto enter = [&](const std::string& name, Role role) {
    const auto path =
        role == Role::kBaseline ? std::filesystem::absolute(settings.baseline) : directory / (name + ".so");
    void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = module == nullptr ? nullptr : dlsym(module, "enter_race");
    if (entry == nullptr) throw std::runtime_error("no contender '" + name + "': " + dlerror());
    field.push_back({name, role, {}});
    reinterpret_cast<decltype(&enter_race)>(entry)(settings.isa, field.back().contender);
  };
  enter("smxpack", Role::kSubject);
  if (!settings.baseline.empty()) enter("baseline", Role::kBaseline);
  for (const std::string& peer : settings.peers) enter(peer, Role::kPeer);
  enter("memcpy", Role::kLimit);
  return field;
}

int run(const Settings& settings) {
  // Where a peer cannot avoid allocating, it gets recycled memory and so pays for no page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> csv(
      settings.csv.empty() ? nullptr : std::fopen(settings.csv.c_str(), "a"), std::fclose);
  if (!settings.csv.empty() && !csv) throw std::system_error(errno, std::generic_category(), settings.csv);

  const Field field = load_field(settings);
  std::printf("seed %" PRIu64 "; ", settings.draw.seed);
  const Table table(field, settings.problems);
  std::vector<Result> results;
  for (const Problem& problem : settings.problems) {
    results.push_back(run_heat(field, problem, settings.seconds));
    table.print_row(results.back());
    if (csv) append_csv(csv.get(), field.front().contender.version, field, results.back());
  }
  table.print_summary(results);
  if (std::ranges::all_of(results, &Result::within_contract)) return 0;
  std::fprintf(stderr, "race: SMXPACK exceeded its error bound on the rows marked !\n");
  return 1;
}

}  // namespace
}  // namespace smx::race

int main(int argc, char** argv) {
  try {
    return smx::race::run(smx::race::parse_arguments(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "race: %s\n", error.what());
    return 2;
  }
}
