#include "core/base/error.hpp"

#include <cerrno>
#include <cstring>
#include <utility>

#include "core/base/text.hpp"

namespace sbx {

Error::Error(const std::string& problem, std::string cure)
    : std::runtime_error(problem), cure_(std::move(cure)) {}

std::string Error::message() const { return cure_.empty() ? what() : cat(what(), "; ", cure_); }

Error system_error(std::string_view action, int error_number, std::string cure) {
  if (error_number == EMFILE) cure = "raise the limit on open files (ulimit -n)";
  return Error(cat("cannot ", action, ": ", std::strerror(error_number)), std::move(cure));
}

std::string message_of(const std::exception& failure) {
  const auto* ours = dynamic_cast<const Error*>(&failure);
  return ours != nullptr ? ours->message() : failure.what();
}

}  // namespace sbx
