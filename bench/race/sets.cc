#include "bench/race/sets.h"

#include <array>
#include <cstdio>
#include <string_view>

namespace smx::race {
namespace {

struct NamedProblem {
  std::string_view set;
  const char* name;
  const char* text;
};

constexpr auto kNamedProblems = std::to_array<NamedProblem>({
    {"f32", "binary", "65536x2"},
    {"f32", "moe-router", "4096x8"},
    {"f32", "digits", "1024x10"},
    {"f32", "voc-nhwc", "66049x21"},
    {"f32", "swin-window", "9408x49"},
    {"f32", "coco", "8732x81"},
    {"f32", "bert-128", "1536x128"},
    {"f32", "vit-197", "2364x197"},
    {"f32", "bert-512", "6144x512"},
    {"f32", "imagenet-1", "1x1000"},
    {"f32", "imagenet-64", "64x1000"},
    {"f32", "decode-4k", "32x4096"},
    {"f32", "prefill-2k", "16384x2048"},
    {"f32", "vocab-32k", "1x32000"},
    {"f32", "vocab-152k", "1x151936"},
    {"f32", "vocab-batch", "128x50257"},
    {"f32", "one-row-16m", "1x16777216"},
    {"f32", "yolo-dfl", "1x16x33600"},
    {"f32", "voc-nchw", "1x21x66049"},
    {"f32", "ade-nchw", "1x150x16384"},
    {"f32", "axis0", "1x1024x1024"},
    {"f32", "narrow-inner", "512x256x3"},

    {"types", "log-digits", "1024x10:log"},
    {"types", "log-imagenet", "64x1000:log"},
    {"types", "log-vocab", "128x50257:log"},
    {"types", "log-nchw", "1x21x66049:log"},
    {"types", "f16-router", "4096x8:f16"},
    {"types", "f16-bert", "1536x128:f16"},
    {"types", "f16-decode", "32x4096:f16"},
    {"types", "f16-vocab", "1x151936:f16"},
    {"types", "f16-nchw", "1x21x66049:f16"},
    {"types", "bf16-bert", "1536x128:bf16"},
    {"types", "bf16-prefill", "16384x2048:bf16"},
    {"types", "bf16-log-vocab", "128x50257:bf16:log"},
    {"types", "f64-digits", "1024x10:f64"},
    {"types", "f64-imagenet", "64x1000:f64"},

    {"int8", "u8-digits", "1024x10:u8"},
    {"int8", "u8-coco", "8732x81:u8"},
    {"int8", "u8-imagenet", "64x1000:u8"},
    {"int8", "u8-vocab", "1x32000:u8"},
    {"int8", "s8-voc", "66049x21:s8"},
    {"int8", "s8-bert", "1536x128:s8"},
    {"int8", "s8-decode", "32x4096:s8"},
    {"int8", "s8-nchw", "1x21x66049:s8"},

    {"bias", "bias-swin", "9408x49:heads=192:scale:bias"},
    {"bias", "bias-bert-128", "1536x128:scale:key-bias"},
    {"bias", "bias-vit", "2364x197:heads=12:scale:bias"},
    {"bias", "bias-bert-512", "6144x512:heads=12:scale:bias"},
    {"bias", "bias-decode", "32x4096:scale:key-bias"},

    {"causal", "causal-128", "1536x128:heads=12:causal"},
    {"causal", "causal-1k", "1024x1024:causal"},
    {"causal", "window-1k", "1024x1024:window"},

    {"ragged", "ragged-20", "8192x10:ragged"},
    {"ragged", "ragged-200", "2048x100:ragged"},
    {"ragged", "padded-200", "2048x200:lengths"},

    {"logsumexp", "logsumexp-digits", "1024x10:logsumexp"},
    {"logsumexp", "logsumexp-coco", "8732x81:logsumexp"},
    {"logsumexp", "logsumexp-vocab", "512x50257:logsumexp"},
    {"logsumexp", "logsumexp-nchw", "1x21x66049:logsumexp"},

    {"cross-entropy", "loss-digits", "1024x10:cross-entropy"},
    {"cross-entropy", "loss-coco", "8732x81:cross-entropy"},
    {"cross-entropy", "loss-vocab", "512x50257:cross-entropy"},
    {"cross-entropy", "loss-nchw", "1x21x66049:cross-entropy"},

    {"top-k", "router-8", "4096x8:top-k=2"},
    {"top-k", "router-64", "4096x64:top-k=6"},
    {"top-k", "router-256", "4096x256:top-k=8"},
    {"top-k", "top-5", "1x1000:top-k=5"},
    {"top-k", "top-50", "1x262144:top-k=50"},

    {"top-p", "top-p-flat", "1x128256:top-p:flat"},
    {"top-p", "top-p-usual", "1x128256:top-p"},
    {"top-p", "top-p-peaked", "1x128256:top-p:peaked"},

    {"chains", "bert-chain", "6144x512:heads=12:subgraph:scale:key-bias"},
    {"chains", "gpt2-chain", "6144x512:heads=12:subgraph:scale:causal:fill:key-bias"},
    {"chains", "causal-chain", "6144x512:heads=12:subgraph:scale:causal"},
    {"chains", "guarded-chain", "6144x512:heads=12:subgraph:mask:additive:nan-guard"},
    {"chains", "gemma-chain", "6144x512:heads=12:subgraph:soft-cap:bias"},

    {"long-row", "one-row-4m", "1x4194304"},
    {"long-row", "split-row-4m", "1x4194304:threads=2"},

    {"huge", "huge-row", "1x167772160"},
    {"huge", "huge-batch", "81920x2048"},
});

}  // namespace

std::vector<Problem> expand(const std::string& argument, const Draw& draw) {
  const std::string head = argument.substr(0, argument.find(':'));
  const std::string words = argument.substr(head.size());
  std::vector<Problem> problems;
  for (const NamedProblem& named : kNamedProblems) {
    if (head != named.set && head != named.name) continue;
    problems.push_back(parse_problem(named.text + words));
    problems.back().name = named.name;
  }
  for (const std::string& text : draw_set(head, draw)) problems.push_back(parse_problem(text + words));
  if (problems.empty()) problems.push_back(parse_problem(argument));
  return problems;
}

void list_sets() {
  for (const NamedProblem& named : kNamedProblems) {
    std::printf("%-14s %-17s %s\n", std::string(named.set).c_str(), named.name, named.text);
  }
}

}  // namespace smx::race
