// usage: cub TASK LEN RUNS BATCHES
// Times CUB on the file `keys`. Prints µs a run, and saves the results as `0` and `1` for checking.
// With no arguments, it only keeps a CUDA context open until its input ends.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

using Words = std::vector<unsigned>;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

static unsigned* upload(const Words& words) {
    unsigned* buffer;
    check(cudaMalloc(&buffer, words.size() * 4));
    check(cudaMemcpy(buffer, words.data(), words.size() * 4, cudaMemcpyHostToDevice));
    return buffer;
}

static void save(const char* path, unsigned* buffer, size_t len) {
    Words words(len);
    check(cudaMemcpy(words.data(), buffer, len * 4, cudaMemcpyDeviceToHost));
    std::ofstream(path, std::ios::binary).write(reinterpret_cast<char*>(words.data()), len * 4);
}

// A batch is one CUDA graph, which is the counterpart of one recorded submission.
template <typename Task> static void measure(int runs, int batches, Task task) {
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    void* scratch = nullptr;
    size_t bytes = 0;
    check(task(scratch, bytes, stream));
    check(cudaMalloc(&scratch, bytes));
    check(task(scratch, bytes, stream));

    cudaGraph_t graph;
    cudaGraphExec_t batch;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int run = 0; run < runs; run++) check(task(scratch, bytes, stream));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&batch, graph, 0));

    std::vector<double> times;
    for (int index = 0; index <= batches; index++) {
        auto start = std::chrono::steady_clock::now();
        check(cudaGraphLaunch(batch, stream));
        check(cudaStreamSynchronize(stream));
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        if (index > 0) times.push_back(time.count() / runs);
    }
    std::sort(times.begin(), times.end());
    std::printf("%f\n", times[times.size() / 2]);
    check(cudaFree(scratch));
}

int main(int count, char** arguments) {
    if (count == 1) {
        check(cudaFree(nullptr));
        while (std::getchar() != EOF) {}
        return 0;
    }
    if (count != 5) return 2;
    std::string task = arguments[1];
    int len = std::atoi(arguments[2]), runs = std::atoi(arguments[3]), batches = std::atoi(arguments[4]);
    Words words(len);
    unsigned *out = upload(words), *out_values = upload(words);
    std::ifstream("keys", std::ios::binary).read(reinterpret_cast<char*>(words.data()), len * 4ll);
    unsigned* keys = upload(words);
    std::iota(words.begin(), words.end(), 0u);
    unsigned* values = upload(words);

    measure(runs, batches, [&](void* scratch, size_t& bytes, cudaStream_t stream) {
        if (task == "reduce") return cub::DeviceReduce::Sum(scratch, bytes, keys, out, len, stream);
        if (task == "scan") return cub::DeviceScan::ExclusiveSum(scratch, bytes, keys, out, len, stream);
        if (task == "sort keys") return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, out, len, 0, 32, stream);
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, out, values, out_values, len, 0, 32, stream);
    });
    save("0", out, task == "reduce" ? 1 : len);
    if (task == "sort pairs") save("1", out_values, len);
}
