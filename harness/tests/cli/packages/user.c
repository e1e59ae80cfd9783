/* Takes `samples/model.yaml` through its steps. Each of the bundle's tensors is a file of raw bytes. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorcert.h"

#define REQUIRE(condition) \
  if (!(condition)) exit((fprintf(stderr, "line %d: %s\n", __LINE__, tensorcert_error()), 1))
#define REFUSED(call, cause) REQUIRE((call) != 0 && strstr(tensorcert_error(), cause))

static TensorcertModel *model;
static int64_t calls;
static int released;

static float *recorded(int step, const char *name, size_t count) {
  char path[64];
  snprintf(path, sizeof path, "step%d/%s", step, name);
  FILE *file = fopen(path, "rb");
  float *values = malloc(count * sizeof *values);
  REQUIRE(file && fread(values, sizeof *values, count, file) == count && fgetc(file) == EOF);
  fclose(file);
  return values;
}

static int run(void *x, size_t batch, TensorcertTensors **outputs) {
  size_t sizes[] = {batch, 4};
  double gain = 0.5;
  TensorcertTensor inputs[] = {
      {TENSORCERT_FLOAT32, 2, sizes, x}, {TENSORCERT_INT64, 0, NULL, &calls}, {TENSORCERT_FLOAT64, 0, NULL, &gain}};
  return tensorcert_run(model, NULL, inputs, 3, outputs);
}

static void matches_eager(int step, size_t batch) {
  float *x = recorded(step, "input/x", batch * 4), *eager = recorded(step, "result/0", batch * 3);
  TensorcertTensors *outputs;
  REQUIRE(run(x, batch, &outputs) == 0 && outputs->count == 1);
  const TensorcertTensor *y = outputs->tensors;
  REQUIRE(y->dtype == TENSORCERT_FLOAT32 && y->rank == 2 && y->sizes[0] == batch && y->sizes[1] == 3);
  for (size_t at = 0; at < batch * 3; at++) {
    REQUIRE(fabs(((const float *)y->data)[at] - eager[at]) <= 1e-5 + 1.3e-6 * fabs(eager[at]));
  }
  tensorcert_free(outputs);
  free(x);
  free(eager);
}

static void release(void *memory) {
  free(memory);
  released++;
}

int main(void) {
  REQUIRE(tensorcert_abi_version() == TENSORCERT_ABI_VERSION);
  REFUSED(tensorcert_load("model.package", "cuda", &model), "for the target `cpu`");
  REFUSED(tensorcert_load(NULL, NULL, &model), "`path` is NULL");
  REQUIRE(tensorcert_load("model.package", NULL, &model) == 0);
  REQUIRE(strstr(tensorcert_describe(model), "\"batch\""));
  REQUIRE(strcmp(tensorcert_constant_name(model, 1), "bias") == 0 && !tensorcert_constant_name(model, 99));
  matches_eager(1, 1);
  matches_eager(2, 7);
  matches_eager(3, 64);
  static float too_many[65 * 4];
  TensorcertTensors *value;
  REFUSED(run(too_many, 65, &value), "65 is outside batch");
  REFUSED(run(NULL, 2, &value), "`data` is NULL");

  size_t square[] = {4, 4};
  float *base = recorded(4, "constant/base", 16), *spare = recorded(4, "constant/base", 16);
  TensorcertConstant misnamed = {"weight", {TENSORCERT_FLOAT32, 2, square, spare}, release, spare};
  REFUSED(tensorcert_update(model, TENSORCERT_INACTIVE, &misnamed, 1), "no constant `weight`");
  TensorcertConstant lent = {"base", {TENSORCERT_FLOAT32, 2, square, base}, release, base};
  REQUIRE(tensorcert_update(model, TENSORCERT_INACTIVE, &lent, 1) == 0 && released == 1);
  REQUIRE(tensorcert_fold(model, TENSORCERT_INACTIVE) == 0);
  matches_eager(5, 7);
  REQUIRE(tensorcert_swap(model) == 0 && tensorcert_free_inactive(model) == 0);
  matches_eager(7, 7);

  REQUIRE(tensorcert_extract(model, TENSORCERT_ACTIVE, "base", &value) == 0);
  REQUIRE(released == 1 && memcmp(value->tensors->data, base, 16 * sizeof *base) == 0);
  tensorcert_free(value);
  tensorcert_unload(model);
  REQUIRE(released == 2);
  printf("%d runs match eager\n", (int)calls);
  return 0;
}
