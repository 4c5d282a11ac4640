#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sbx {

// The one exception type: what failed and why, and what the user can do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& problem, std::string cure = {});

  const std::string& cure() const { return cure_; }
  // "problem; cure", on one line.
  std::string message() const;

 private:
  std::string cure_;
};

// "cannot ACTION: the text of ERROR_NUMBER"
Error system_error(std::string_view action, int error_number, std::string cure = {});

std::string message_of(const std::exception& failure);

}  // namespace sbx
