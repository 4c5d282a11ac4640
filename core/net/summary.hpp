#pragma once

#include <functional>

#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/notice.hpp"

namespace sbx::net {

// 0 unless ARGV holds HOST:PORT.
int port_named_in(const Strings& argv, const std::string& host);

// "blocked HOST: why; the cure"
std::string line_for(const Denial& denial);
std::string line_for(const NetEvent& blocked);
// Of a refused request.
Denial denial_of(const HttpEvent& event);

// What to tell the user of a run's connections when it ends: a line for each host that was blocked or failed,
// and for the first requests that were refused.
class Summary {
 public:
  void add(const NetEvent& event);
  void add_request(const HttpEvent& event);
  // A refused lookup shows no port, but ARGV may.
  Notices notices(const Strings& argv, bool with_blocked = true) const;
  // The blocked ones. PROGRAMS_AT tells who connected to a port.
  std::vector<Denial> denials(const Strings& argv, const std::function<Strings(int)>& programs_at) const;

 private:
  struct Host {
    NetEvent first;
    Strings missing_rules;
  };

  std::vector<Host> hosts_;
  std::vector<HttpEvent> requests_;
  bool has_more_ = false, has_more_requests_ = false;
};

}  // namespace sbx::net
