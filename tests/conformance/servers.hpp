#pragma once

#include "tests/conformance/promise.hpp"

namespace sbx::test {

inline const std::string real_token = "real/value+0f3a9c71";

// The test's own servers, on the host's loopback, with other/ as their directory. The box's policy gets
// api.test, other.test and a.b.api.test pinned to them, and $API_KEY is real_token.
//
//   http, https   /hello, /whoami, /echo, /drip, /stream, /upload, /big?BYTES, /gzip, /upgrade, and files
//                 For those who log in: /git/ is git-http-backend, and /npm/ a registry
//   echo          sends back what it gets
//   counter       greets, reads to the end, and then says how many bytes came
//   proxy         an HTTP proxy that takes every host for the loopback, and npm's and GitHub's for https
class Servers {
 public:
  explicit Servers(Box& box);

  // Adds TOML to the pins, in [network].
  void policy(std::string_view toml) const;
  std::string url(std::string_view scheme, std::string_view path, std::string_view host = "api.test") const;
  // A line for each request, with its Authorization header.
  std::string seen() const { return box_.read(box_.other + "/seen"); }

  std::string http, https, echo, counter, proxy;  // ports
  const std::string authority;                    // the file of the certificate that signed theirs

 private:
  Box& box_;
  std::optional<Process> process_;
};

// Those of the last run.
std::vector<Record> events_of_type(const Box& box, std::string_view type);
std::vector<Record> net_events(const Box& box);
// A port on which nothing listens just now.
std::string free_port();

}  // namespace sbx::test
