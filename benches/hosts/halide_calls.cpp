// Calls a pipeline for a second, and prints the median µs of a call and a checksum. It is linked with either runtime.
// Arguments: the pipeline, the width, the height, and whether the pictures travel in each call.

#include <HalideBuffer.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "median.h"
#include "pyramid.h"

int main(int count, char **arguments) {
    if (count != 5) return 2;
    const auto pipeline = std::string(arguments[1]) == "pyramid" ? pyramid : median;
    const int width = std::stoi(arguments[2]), height = std::stoi(arguments[3]), travels = std::stoi(arguments[4]);
    Halide::Runtime::Buffer<float> source(width, height), result(width, height);
    source.fill([](int x, int y) { return (float)((x * x + y * 31) % 64); });

    using Clock = std::chrono::steady_clock;
    std::vector<double> times;
    Clock::time_point end = Clock::time_point::max();
    // The first calls compile, and are not counted.
    for (int call = -20; Clock::now() < end || call < 5; call++) {
        const Clock::time_point start = Clock::now();
        if (travels) source.set_host_dirty();
        if (pipeline(source, result) != 0 || (travels ? result.copy_to_host() : result.device_sync()) != 0) return 1;
        if (call == 0) end = start + std::chrono::seconds(1);
        if (call >= 0) times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    }
    double sum = result.copy_to_host();
    result.for_each_value([&](float value) { sum += value; });
    std::sort(times.begin(), times.end());
    std::printf("%f %f\n", times[times.size() / 2], sum);
    // No destructor runs, so that nothing depends on the order in which a runtime and its driver go.
    std::fflush(stdout);
    std::_Exit(0);
}
