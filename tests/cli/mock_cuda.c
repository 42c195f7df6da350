// Stands for libcuda. It checks how it is used and logs to standard error, but runs no PTX.
//
// MOCK_SM and MOCK_SHARED describe the GPU. MOCK_FAIL names a call that fails, with the status
// MOCK_STATUS. Each digit of MOCK_READS answers one read of up to 4 bytes, which steers loops and
// conditionals. With MOCK_COPY, a launch copies that many bytes from its first argument to its last.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
struct kernel { char name[200]; int parameters; unsigned threads, shared_limit; };

static struct { char *start; size_t bytes; } allocations[100];
static int allocation_count, live_handles, has_context;
static float clock_ms;

static const char *setting(const char *name, const char *otherwise) {
  return getenv(name) ? getenv(name) : otherwise;
}

#define MAY_FAIL if (!strcmp(setting("MOCK_FAIL", ""), __func__)) return atoi(setting("MOCK_STATUS", "700"))
#define IN_CONTEXT MAY_FAIL; if (!has_context) return INVALID_CONTEXT
#define REQUIRE(condition) if (!(condition)) return INVALID_VALUE

static int holds(char *address, size_t bytes) {
  for (int i = 0; i < allocation_count; i++) {
    char *start = allocations[i].start;
    if (start <= address && address + bytes <= start + allocations[i].bytes) return 1;
  }
  return 0;
}

static int shared_limit(void) { return atoi(setting("MOCK_SHARED", "232448")); }

int cuInit(unsigned flags) { MAY_FAIL; return flags; }
int cuGetErrorName(int status, const char **text) { REQUIRE(status == 700); *text = "ILLEGAL"; return 0; }
int cuGetErrorString(int status, const char **text) { *text = "as the mock was told"; return 0; }
int cuDeviceGet(int *device, int ordinal) { MAY_FAIL; *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { MAY_FAIL; strcpy(name, "Mock"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { MAY_FAIL; *bytes = 1 << 30; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { MAY_FAIL; *context = &clock_ms; return 0; }
int cuCtxSetCurrent(void *context) { MAY_FAIL; has_context = context == &clock_ms; return 0; }
int cuCtxPushCurrent_v2(void *context) { MAY_FAIL; has_context += context == &clock_ms; return 0; }
int cuCtxPopCurrent_v2(void **context) { IN_CONTEXT; has_context--; return 0; }
int cuCtxSynchronize(void) { IN_CONTEXT; return 0; }

int cuDevicePrimaryCtxRelease_v2(int device) {
  fprintf(stderr, "mock: released with %d handles\n", live_handles + has_context);
  has_context = 0;
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  MAY_FAIL;
  int sm = atoi(setting("MOCK_SM", "80"));
  REQUIRE(attribute == 75 || attribute == 76 || attribute == 97);
  *value = attribute == 75 ? sm / 10 : attribute == 76 ? sm % 10 : shared_limit();
  return 0;
}

int cuModuleLoadDataEx(char **module, const char *ptx, unsigned count, int *options, void **values) {
  if (count == 2 && options[0] == 5 && options[1] == 6) snprintf(values[0], (size_t)values[1], "a log");
  IN_CONTEXT;
  const char *target = strstr(ptx, "\n.target sm_");
  REQUIRE(target);
  fprintf(stderr, "mock: loaded sm_%d\n", atoi(target + 12));
  *module = strdup(ptx);
  live_handles++;
  return 0;
}

int cuModuleGetFunction(struct kernel **found, char *module, const char *name) {
  IN_CONTEXT;
  char opening[220];
  snprintf(opening, sizeof opening, ".entry %s(", name);
  const char *at = strstr(module, opening);
  if (!at) return NOT_FOUND;
  struct kernel *kernel = *found = calloc(1, sizeof *kernel);
  snprintf(kernel->name, sizeof kernel->name, "%s", name);
  kernel->shared_limit = 48 << 10;
  for (; *at != '{'; at++) {
    kernel->parameters += !strncmp(at, ".param", 6);
    if (!strncmp(at, ".reqntid", 8)) kernel->threads = atoi(at + 8);
  }
  return 0;
}

int cuFuncSetAttribute(struct kernel *kernel, int attribute, int value) {
  IN_CONTEXT;
  REQUIRE(attribute == 8 && value <= shared_limit());
  kernel->shared_limit = value;
  return 0;
}

int cuLaunchKernel(struct kernel *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                   unsigned by, unsigned bz, unsigned shared, void *stream, char ***arguments,
                   void **extra) {
  IN_CONTEXT;
  REQUIRE(gx && gy && gz && shared <= kernel->shared_limit && !stream && !extra);
  REQUIRE(!kernel->threads || kernel->threads == bx);
  fprintf(stderr, "mock: launch %s [%u,%u,%u] [%u,%u,%u] %u", kernel->name, gx, gy, gz, bx, by, bz, shared);
  for (int i = 0; i < kernel->parameters; i++) REQUIRE(holds(*arguments[i], 0));
  fprintf(stderr, " with %d arguments\n", kernel->parameters);
  if (getenv("MOCK_COPY")) memcpy(*arguments[kernel->parameters - 1], *arguments[0], atoi(getenv("MOCK_COPY")));
  clock_ms += 0.25;
  return 0;
}

int cuMemAlloc_v2(char **address, size_t bytes) {
  IN_CONTEXT;
  REQUIRE(bytes && allocation_count < 100);
  *address = allocations[allocation_count].start = calloc(bytes, 1);
  allocations[allocation_count++].bytes = bytes;
  live_handles++;
  return 0;
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t bytes) {
  IN_CONTEXT;
  REQUIRE(holds(to, bytes));
  memcpy(to, from, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(char *to, char *from, size_t bytes) {
  static size_t reads;
  IN_CONTEXT;
  REQUIRE(holds(from, bytes));
  memcpy(to, from, bytes);
  const char *answers = setting("MOCK_READS", "");
  if (bytes <= 4 && answers[reads]) *to = answers[reads++] - '0';
  return 0;
}

int cuEventCreate(float **event, unsigned flags) {
  IN_CONTEXT;
  *event = calloc(1, sizeof(float));
  live_handles++;
  return 0;
}

int cuEventRecord(float *event, void *stream) { IN_CONTEXT; *event = clock_ms; return 0; }
int cuEventElapsedTime(float *ms, float *start, float *end) { IN_CONTEXT; *ms = *end - *start; return 0; }

static int release(void *handle) { IN_CONTEXT; free(handle); live_handles--; return 0; }
int cuEventDestroy_v2(void *event) { return release(event); }
int cuMemFree_v2(void *address) { return release(address); }
int cuModuleUnload(void *module) { return release(module); }
