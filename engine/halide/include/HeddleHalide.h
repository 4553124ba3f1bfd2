// What Heddle's runtime adds to the functions of HalideRuntimeVulkan.h.
#ifndef HEDDLE_HALIDE_H
#define HEDDLE_HALIDE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Running totals, and the memory that is in use now. A pipeline that is replayed adds only to `frames`.
struct heddle_halide_counters_t {
    uint64_t frames;           // Submissions.
    uint64_t passes_checked;   // Kernel launches and copies that were new, or had changed.
    uint64_t recordings;       // Chunks of commands that could not be replayed.
    uint64_t transient_bytes;  // The memory that all intermediates share.
    uint64_t gpu_bytes;        // That, and all other buffers.
};

struct heddle_halide_counters_t heddle_halide_counters(void);

#ifdef __cplusplus
}
#endif

#endif
