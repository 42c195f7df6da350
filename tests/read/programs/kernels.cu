// Kernels for clang with -nocudainc -nocudalib, which has none of CUDA's headers.
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

extern "C" __global__ void reverse(float *values, int is_racy) {
    __shared__ float tile[64];
    tile[threadIdx.x] = values[threadIdx.x]; // The racy write.
    if (!is_racy) __syncthreads();
    values[threadIdx.x] = tile[63 - threadIdx.x]; // The racy read.
}

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};
__device__ int launches;

struct Range {
    int first, last;
    __device__ int clamp(int at) const { return at < first ? first : at > last ? last : at; }
};

__global__ void __attribute__((launch_bounds(128))) smooth(float *out, const float *in, int len) {
    Range range{0, len - 1};
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < len; at += gridDim.x * blockDim.x) {
        float sum = 0;
        for (int tap = 0; tap < 3; tap++) sum += weights[tap] * in[range.clamp(at + tap - 1)];
        out[at] = sum;
    }
    __nvvm_atom_add_gen_i(&launches, 1);
}

extern "C" __global__ void total(int *out, const int *in) {
    extern __shared__ int sums[];
    int sum = in[blockIdx.x * blockDim.x + threadIdx.x];
    for (int step = 16; step; step /= 2) sum += __nvvm_shfl_sync_down_i32(~0u, sum, step, 31);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < blockDim.x / 32) __nvvm_atom_add_gen_i(out, sums[threadIdx.x]);
}
