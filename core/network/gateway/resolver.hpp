#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/network/address.hpp"
#include "core/network/gateway/task.hpp"

namespace sbx::net {

struct Lookup {
  std::vector<Address> addresses;
  std::string error;  // if there are none
  bool is_unknown_name = false;
};

// The host's own resolver, on other threads. An answer serves for a minute.
class Resolver {
 public:
  explicit Resolver(Loop& loop) : loop_(loop) {}

  // A lookup that is OPTIONAL gets a second, and its failure is remembered as long as an answer.
  Task<Lookup> look_up(std::string name, bool is_optional = false);

 private:
  struct Entry;
  std::shared_ptr<Entry> start(const std::string& name);

  Loop& loop_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::size_t running_ = 0;
};

}  // namespace sbx::net
