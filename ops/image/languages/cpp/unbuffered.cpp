// Linked into every program: a kill cannot be caught, so output must not wait in a buffer.
#include <cstdio>
#include <iostream>

namespace {

struct Unbuffered {
    Unbuffered()
    {
        std::setvbuf(stdout, nullptr, _IONBF, 0);
        // sync_with_stdio(false) gives these streams buffers of their own, but keeps their flags.
        std::cout << std::unitbuf;
        std::wcout << std::unitbuf;
    }
} unbuffered;

} // namespace
