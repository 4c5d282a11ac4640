#include "cli/dispatch.hpp"

int main(int argc, char** argv) { return sbx::dispatch(sbx::Strings(argv + std::min(argc, 1), argv + argc)); }
