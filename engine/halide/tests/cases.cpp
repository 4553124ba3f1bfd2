// Calls the pipelines of pipelines.py, and compares the GPU's results with the CPU's.

#include <HalideBuffer.h>
#include <HalideRuntimeVulkan.h>
#include <HeddleHalide.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "add.h"
#include "add_on_cpu.h"
#include "blur.h"
#include "blur_on_cpu.h"
#include "histogram.h"
#include "histogram_on_cpu.h"
#include "pyramid.h"
#include "pyramid_on_cpu.h"
#include "shared.h"
#include "shared_on_cpu.h"

using Halide::Runtime::Buffer;

#define CHECK(condition) \
    if (!(condition)) std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)

namespace {

const halide_device_interface_t *gpu() { return halide_vulkan_device_interface(); }

template <typename T>
Buffer<T> pattern(const std::vector<int> &sizes, unsigned seed = 0) {
    Buffer<T> buffer(sizes);
    buffer.for_each_value([&](T &value) { value = (T)((seed = seed * 1103515245 + 12345) >> 16 & 63); });
    buffer.set_host_dirty();
    return buffer;
}

template <typename T>
bool agree(Buffer<T> &found, const Buffer<T> &expected, double tolerance = 0) {
    bool is_same = found.copy_to_host() == 0;
    const Buffer<T> &result = found;
    result.for_each_element([&](const int *at) { is_same &= std::abs((double)result(at) - expected(at)) <= tolerance; });
    return is_same;
}

void blurs(int width, int height, unsigned seed) {
    Buffer<float> source = pattern<float>({width, height}, seed), found(width, height), expected(width, height);
    CHECK(blur_on_cpu(source, 0.5f + seed, expected) == 0 && blur(source, 0.5f + seed, found) == 0);
    CHECK(found.device_dirty() && agree(found, expected));
}

void a_histogram_updates_its_bins_in_place() {
    Buffer<int> source = pattern<int>({96, 50}), found(64), expected(64);
    CHECK(histogram_on_cpu(source, expected) == 0 && histogram(source, found) == 0 && agree(found, expected));
}

void shared_memory_and_blocks_take_their_sizes_from_the_call() {
    Buffer<int> source = pattern<int>({200}), found(200), expected(200);
    for (int reach : {1, 40}) {
        CHECK(shared_on_cpu(source, reach, 16, expected) == 0 && shared(source, reach, 15 + reach, found) == 0);
        CHECK(agree(found, expected));
    }
}

void a_pyramid_has_transient_stages_and_replays() {
    Buffer<float> source = pattern<float>({320, 200}), found(320, 200), expected(320, 200);
    CHECK(pyramid_on_cpu(source, expected) == 0);
    // Recordings settle over the first few frames.
    for (int call = 0; call < 20; call++) CHECK(pyramid(source, found) == 0 && found.device_sync() == 0);
    const heddle_halide_counters_t before = heddle_halide_counters();
    for (int call = 0; call < 5; call++) CHECK(pyramid(source, found) == 0);
    const heddle_halide_counters_t after = heddle_halide_counters();
    CHECK(after.frames == before.frames + 5 && after.passes_checked == before.passes_checked);
    CHECK(after.recordings == before.recordings && after.transient_bytes > 0);
    CHECK(agree(found, expected, 1e-3));

    source.fill(2.0f);
    expected.fill(2.0f);
    CHECK(pyramid(source, found) == 0 && agree(found, expected, 1e-3));
}

void crops_of_one_buffer_are_inputs_and_outputs_of_one_kernel() {
    Buffer<uint8_t> found = pattern<uint8_t>({61, 20}), expected = found.copy();
    CHECK(found.copy_to_device(gpu()) == 0);
    for (int side = 0; side < 2; side++) {
        Buffer<uint8_t> &whole = side ? found : expected;
        Buffer<uint8_t> left = whole.cropped(0, 0, 30), right = whole.cropped(0, 31, 30);
        // `translate` would take it off the device.
        right.raw_buffer()->dim[0].min = 0;
        CHECK((side ? add : add_on_cpu)(left, left, 7, right) == 0);
        // The crop has only its own rows' bytes to bring back.
        CHECK(right.copy_to_host() == 0);
    }
    CHECK(agree(found, expected));
    found.set_device_dirty();
    CHECK(agree(found, expected));
}

void slices_and_crops_are_written_from_the_host() {
    Buffer<uint8_t> found = pattern<uint8_t>({7, 5, 3}), expected = found.copy();
    CHECK(found.copy_to_device(gpu()) == 0);
    for (int axis = 0; axis < 3; axis++) {
        Buffer<uint8_t> part = found.sliced(axis, 1).cropped(1, 1, 2);
        part.fill(100 + axis);
        expected.sliced(axis, 1).cropped(1, 1, 2).fill(100 + axis);
        CHECK(part.has_device_allocation() && part.copy_to_device(gpu()) == 0);
    }
    std::memset(found.data(), 0, found.size_in_bytes());
    found.set_device_dirty();
    CHECK(agree(found, expected));
}

void copies_go_each_way_between_layouts() {
    Buffer<int16_t> source = pattern<int16_t>({9, 6, 3}), first(9, 6, 3), found(5, 4, 3);
    Buffer<int16_t> second = Buffer<int16_t>::make_interleaved(7, 5, 3);
    second.set_min(1, 1, 0);
    found.set_min(2, 1, 0);
    CHECK(halide_buffer_copy(nullptr, source, gpu(), first) == 0);
    CHECK(halide_buffer_copy(nullptr, first, gpu(), second) == 0);
    CHECK(halide_buffer_copy(nullptr, second, nullptr, found) == 0 && agree(found, source) && agree(second, source));

    // A wrapper shares the allocation, and keeps it.
    Buffer<int16_t> wrapper(9, 6, 3);
    CHECK(wrapper.device_wrap_native(gpu(), first.raw_buffer()->device) == 0 && first.device_free() == 0);
    wrapper.set_device_dirty();
    CHECK(agree(wrapper, source) && wrapper.device_detach_native() == 0 && !wrapper.has_device_allocation());

    Buffer<int> both(nullptr, 10);
    CHECK(both.device_and_host_malloc(gpu()) == 0 && both.data() != nullptr && both.device_and_host_free(gpu()) == 0);
}

void a_sync_sends_an_upload_that_no_kernel_follows() {
    Buffer<int> source = pattern<int>({64});
    const uint64_t frames = heddle_halide_counters().frames;
    CHECK(source.copy_to_device(gpu()) == 0 && source.device_sync() == 0 && heddle_halide_counters().frames == frames + 1);
}

void threads_call_pipelines_at_once() {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 4; thread++) {
        threads.emplace_back([=] {
            for (int round = 0; round < 8; round++) blurs(30 + thread, 20 + round % 2, thread * 8 + round);
        });
    }
    for (std::thread &thread : threads) thread.join();
}

void a_release_frees_everything_and_the_next_call_starts_afresh() {
    CHECK(heddle_halide_counters().frames > 0);
    halide_device_release(nullptr, gpu());
    CHECK(heddle_halide_counters().frames == 0);
    blurs(8, 8, 1);
}

std::string last_error;

void errors_reach_halides_handler() {
    halide_set_error_handler([](void *, const char *message) { last_error = message; });
    Buffer<int> source = pattern<int>({200}), found(200);
    CHECK(shared(source, 1 << 20, 16, found) != 0 && last_error.substr(0, 8) == "Heddle: ");
    CHECK(last_error.find("bytes") != std::string::npos);
    Buffer<float> huge(nullptr, 1 << 16, 1 << 16);
    CHECK(huge.device_malloc(gpu()) == halide_error_code_device_malloc_failed);
    CHECK(last_error.find("17179869184 bytes") != std::string::npos);
    blurs(8, 8, 1);
}

// It is still on the device as the program ends.
Buffer<float> lasting(4);

}  // namespace

int main() {
    blurs(67, 45, 0);
    blurs(1, 1, 1);
    a_histogram_updates_its_bins_in_place();
    shared_memory_and_blocks_take_their_sizes_from_the_call();
    a_pyramid_has_transient_stages_and_replays();
    crops_of_one_buffer_are_inputs_and_outputs_of_one_kernel();
    slices_and_crops_are_written_from_the_host();
    copies_go_each_way_between_layouts();
    a_sync_sends_an_upload_that_no_kernel_follows();
    threads_call_pipelines_at_once();
    a_release_frees_everything_and_the_next_call_starts_afresh();
    errors_reach_halides_handler();
    CHECK(lasting.device_malloc(gpu()) == 0);
    std::puts("all agree");
}
