/*
 * A delegate for a toy framework, step by step as in docs/delegate-guide.md. It claims the nodes around an attention
 * softmax, runs them at two sequence lengths on the framework's threads, and checks the result.
 */
#include <math.h>
#include <smxpack.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The framework: tensors, nodes that name them by index, and a parallel-for. */

enum op { OP_MATMUL, OP_DIV, OP_ADD, OP_SOFTMAX };

struct tensor {
  size_t rank;
  size_t dims[SMX_MAX_TENSOR_DIMS];
  float* data;
  bool is_constant;
};

struct node {
  enum op op;
  uint32_t num_inputs, inputs[2], output;
};

enum { QUERIES, KEYS, SCORES, DIVISOR, SCALED, MASK, MASKED, WEIGHTS, NUM_TENSORS };

static const struct node model[] = {{OP_MATMUL, 2, {QUERIES, KEYS}, SCORES},
                                    {OP_DIV, 2, {SCORES, DIVISOR}, SCALED},
                                    {OP_ADD, 2, {SCALED, MASK}, MASKED},
                                    {OP_SOFTMAX, 1, {MASKED}, WEIGHTS}};
enum { NUM_NODES = sizeof(model) / sizeof(model[0]) };

static void framework_parallel_for(void* context, void (*task)(void*, size_t), void* argument, size_t count) {
  (void)context;
  for (size_t i = 0; i < count; ++i) task(argument, i);
}

/* The delegate. */

struct delegate {
  smx_runtime_t runtime;
  /* SMX_VALUE_FLAG_EXTERNAL_* for each of the framework's tensors, whose indices serve as value ids. */
  uint32_t roles[NUM_TENSORS];
};

static void check(enum smx_status status) {
  if (status == smx_status_success) return;
  fprintf(stderr, "SMXPACK: %s\n", smx_last_error());
  exit(EXIT_FAILURE);
}

/* 1. Ask before claiming. */
static bool can_claim(const struct node* node, const struct tensor* tensors) {
  static const enum smx_datatype types[] = {smx_datatype_fp32, smx_datatype_fp32};
  if (node->op == OP_MATMUL) return false;
  const enum smx_node_type type = node->op == OP_DIV   ? smx_node_type_divide
                                  : node->op == OP_ADD ? smx_node_type_add
                                                       : smx_node_type_softmax;
  return smx_query_node(type, tensors[node->output].rank, node->num_inputs, types, 1, types) == smx_status_success;
}

/* 2. Define each tensor once. Constants are static, so that they can be folded; sizes are left open. */
static void define_value(smx_subgraph_t subgraph, uint32_t id, const struct tensor* tensor, uint32_t role) {
  size_t dims[SMX_MAX_TENSOR_DIMS];
  for (size_t i = 0; i < tensor->rank; ++i) dims[i] = tensor->is_constant ? tensor->dims[i] : SMX_UNKNOWN_SIZE;
  const void* data = tensor->is_constant ? tensor->data : NULL;
  check(smx_define_tensor_value(subgraph, smx_datatype_fp32, tensor->rank, dims, data, id, role, &id));
}

/* 3. Define the nodes as they are. The runtime does the fusing. */
static enum smx_status define_node(smx_subgraph_t subgraph, const struct node* node) {
  const uint32_t a = node->inputs[0], b = node->inputs[1];
  if (node->op == OP_DIV) return smx_define_divide(subgraph, -INFINITY, INFINITY, a, b, node->output, 0);
  if (node->op == OP_ADD) return smx_define_add2(subgraph, -INFINITY, INFINITY, a, b, node->output, 0);
  return smx_define_softmax_nd(subgraph, -1, a, node->output, SMX_FLAG_MASKED_ROWS_NAN);
}

static struct delegate compile(const struct node* nodes, size_t num_nodes, const struct tensor* tensors) {
  struct delegate delegate = {0};
  bool is_read[NUM_TENSORS] = {0}, is_written[NUM_TENSORS] = {0};
  for (size_t i = 0; i < num_nodes; ++i) {
    for (size_t j = 0; j < nodes[i].num_inputs; ++j) is_read[nodes[i].inputs[j]] = true;
    is_written[nodes[i].output] = true;
  }

  smx_subgraph_t subgraph = NULL;
  check(smx_create_subgraph(NUM_TENSORS, 0, &subgraph));
  for (uint32_t id = 0; id < NUM_TENSORS; ++id) {
    if (!is_read[id] && !is_written[id]) continue;
    /* A real delegate also makes an output of each value that a node outside its piece reads. */
    if (!is_read[id]) delegate.roles[id] = SMX_VALUE_FLAG_EXTERNAL_OUTPUT;
    if (!is_written[id] && !tensors[id].is_constant) delegate.roles[id] = SMX_VALUE_FLAG_EXTERNAL_INPUT;
    define_value(subgraph, id, &tensors[id], delegate.roles[id]);
  }
  for (size_t i = 0; i < num_nodes; ++i) check(define_node(subgraph, &nodes[i]));
  check(smx_create_runtime(subgraph, &delegate.runtime));
  check(smx_delete_subgraph(subgraph));
  return delegate;
}

/* 4. On each call: give the inputs' shapes, read the outputs', set up and invoke. */
static void run(const struct delegate* delegate, struct tensor* tensors) {
  for (uint32_t id = 0; id < NUM_TENSORS; ++id) {
    if (delegate->roles[id] != SMX_VALUE_FLAG_EXTERNAL_INPUT) continue;
    check(smx_reshape_external_value(delegate->runtime, id, tensors[id].rank, tensors[id].dims));
  }
  check(smx_reshape_runtime(delegate->runtime));

  struct smx_external_value buffers[NUM_TENSORS];
  size_t num_buffers = 0;
  for (uint32_t id = 0; id < NUM_TENSORS; ++id) {
    if (delegate->roles[id] == SMX_VALUE_FLAG_EXTERNAL_OUTPUT) {
      /* This is where a framework allocates the output. */
      check(smx_get_external_value_shape(delegate->runtime, id, &tensors[id].rank, tensors[id].dims));
    }
    if (delegate->roles[id] != 0) buffers[num_buffers++] = (struct smx_external_value){id, tensors[id].data};
  }
  check(smx_setup_runtime(delegate->runtime, num_buffers, buffers));
  const struct smx_executor executor = {framework_parallel_for, NULL, 4};
  check(smx_invoke_runtime_with_executor(delegate->runtime, &executor));
}

/* A user of the framework. */

enum { MAX_LENGTH = 300 };

/* The largest difference from the formula. */
static double error_of(const struct tensor* tensors) {
  const size_t queries = tensors[WEIGHTS].dims[0], keys = tensors[WEIGHTS].dims[1];
  double worst = 0;
  for (size_t row = 0; row < queries * keys; row += keys) {
    double terms[MAX_LENGTH], sum = 0;
    for (size_t k = 0; k < keys; ++k) {
      terms[k] = exp(tensors[SCORES].data[row + k] / 8.0 + tensors[MASK].data[k]);
      sum += terms[k];
    }
    for (size_t k = 0; k < keys; ++k) {
      const double error = fabs(tensors[WEIGHTS].data[row + k] - terms[k] / sum);
      if (isnan(error) || error > worst) worst = error;
    }
  }
  return worst;
}

int main(void) {
  static float scores[MAX_LENGTH * MAX_LENGTH], weights[MAX_LENGTH * MAX_LENGTH], mask[MAX_LENGTH], divisor = 8;
  struct tensor tensors[NUM_TENSORS] = {[SCORES] = {2, {0}, scores},
                                        [DIVISOR] = {0, {0}, &divisor, true},
                                        [SCALED] = {2},
                                        [MASK] = {1, {0}, mask},
                                        [MASKED] = {2},
                                        [WEIGHTS] = {2, {0}, weights}};
  for (int i = 0; i < MAX_LENGTH * MAX_LENGTH; ++i) scores[i] = (float)(i * 37 % 41) - 20;
  mask[3] = -INFINITY;

  size_t first = NUM_NODES;
  while (first > 0 && can_claim(&model[first - 1], tensors)) --first;
  const struct delegate delegate = compile(model + first, NUM_NODES - first, tensors);

  bool is_right = true;
  for (size_t length = 5; length <= MAX_LENGTH; length *= 60) {
    tensors[SCORES].dims[0] = tensors[SCORES].dims[1] = tensors[MASK].dims[0] = length;
    run(&delegate, tensors);
    char plan[256];
    check(smx_dump_runtime(delegate.runtime, plan, sizeof(plan), NULL));
    const double error = error_of(tensors);
    printf("%s  largest error: %.1e\n", plan, error);
    is_right = is_right && tensors[WEIGHTS].dims[0] == length && error < 1e-6;
  }
  check(smx_delete_runtime(delegate.runtime));
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
