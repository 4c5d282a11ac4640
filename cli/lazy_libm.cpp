// SQLite's SQL functions are all that refers to libm, and none of our queries calls them. Forwarding them
// spares every run the loading of that library.

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstdlib>

namespace {

template <typename... Arguments>
double call_libm(const char* name, Arguments... arguments) {
  void* library = ::dlopen(LIBM_SO, RTLD_NOW);
  void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (function == nullptr) std::abort();
  return reinterpret_cast<double (*)(Arguments...)>(function)(arguments...);
}

}  // namespace

#define SBX_FORWARD_UNARY(name) \
  extern "C" double name(double x) noexcept { return call_libm(#name, x); }
#define SBX_FORWARD_BINARY(name) \
  extern "C" double name(double x, double y) noexcept { return call_libm(#name, x, y); }

SBX_FORWARD_UNARY(acos)
SBX_FORWARD_UNARY(acosh)
SBX_FORWARD_UNARY(asin)
SBX_FORWARD_UNARY(asinh)
SBX_FORWARD_UNARY(atan)
SBX_FORWARD_UNARY(atanh)
SBX_FORWARD_UNARY(cos)
SBX_FORWARD_UNARY(cosh)
SBX_FORWARD_UNARY(exp)
SBX_FORWARD_UNARY(log)
SBX_FORWARD_UNARY(sin)
SBX_FORWARD_UNARY(sinh)
SBX_FORWARD_UNARY(sqrt)
SBX_FORWARD_UNARY(tan)
SBX_FORWARD_UNARY(tanh)
SBX_FORWARD_UNARY(trunc)
SBX_FORWARD_BINARY(atan2)
SBX_FORWARD_BINARY(fmod)
SBX_FORWARD_BINARY(pow)
