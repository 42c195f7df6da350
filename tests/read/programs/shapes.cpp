// Exceptions, virtual calls and threads, with some of the standard library around them.
#include <algorithm>
#include <atomic>
#include <complex>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <variant>
#include <vector>

struct Named {
    virtual ~Named() = default;
    virtual std::string name() const = 0;
};
struct Shape : virtual Named {
    virtual double area() const = 0;
};
struct Logger : virtual Named {
    virtual int log(const char *format, ...) const { return format[0]; }
};
struct Square final : Shape, Logger {
    explicit Square(double side) : side(side) {
        if (side < 0) throw std::invalid_argument("negative side");
    }
    std::string name() const override { return "square"; }
    double area() const override { return side * side; }
    int log(const char *format, ...) const override { return format[1]; }
    double side;
};

struct Noisy {
    const char *text;
    ~Noisy() { std::cout << "leaving " << text << '\n'; }
};
static Noisy at_exit{"the program"};
static thread_local std::string own_name = "unnamed";
static int calls = [] { return std::ostringstream().tellp() + std::streamoff(3); }();

static void descend(int depth) {
    Noisy noisy{depth ? "a frame" : "the last frame"};
    if (depth == 0) Square(-1);
    descend(depth - 1);
}

int main() {
    try {
        try {
            descend(2);
        } catch (const std::logic_error &error) {
            std::cout << error.what() << '\n';
            throw 42;
        }
    } catch (int number) {
        std::cout << "caught " << number << '\n';
    }

    std::shared_ptr<Named> named = std::make_shared<Square>(1.5);
    double (Shape::*measure)() const = &Shape::area;
    std::cout << named->name() << ' ' << (dynamic_cast<Shape &>(*named).*measure)() << ' '
              << dynamic_cast<Logger &>(*named).log("ab", 1, 2.0) << '\n';

    std::atomic<long> total{0};
    std::atomic<int> largest{0};
    std::mutex mutex;
    std::map<std::string, int> seen;
    std::vector<std::thread> threads;
    for (int id = 0; id < 4; id++) {
        threads.emplace_back([&, id] {
            own_name = "thread " + std::to_string(id);
            for (int i = 0; i < 1000; i++) total.fetch_add(i, std::memory_order_relaxed);
            for (int old = largest; old < id && !largest.compare_exchange_weak(old, id);) {}
            std::atomic_signal_fence(std::memory_order_seq_cst);
            std::lock_guard<std::mutex> lock(mutex);
            seen[own_name] = id * id;
        });
    }
    for (auto &thread : threads) thread.join();
    for (auto &[name, square] : seen) std::cout << name << ": " << square << '\n';
    std::cout << total << ' ' << largest << ' ' << own_name << ' ' << calls << '\n';

    try {
        std::async(std::launch::async, [] { return std::vector<int>().at(1); }).get();
    } catch (const std::out_of_range &) {
        std::cout << "out of range, from another thread\n";
    }

    std::variant<int, std::complex<long double>> number = std::complex<long double>(1.5L, 2);
    std::visit([](auto value) { std::cout << value * value << '\n'; }, number);
    std::vector<float> values(100);
    std::generate(values.begin(), values.end(), [n = 0]() mutable { return n++ * 37 % 101 / 4.f; });
    std::sort(values.begin(), values.end(), std::greater<>());
    unsigned __int128 wide = (unsigned __int128)total * 0xfedcba9876543210 * 1000;
    std::cout << values[3] << ' ' << (unsigned long)(wide / 7 >> 64) << '\n';
}
