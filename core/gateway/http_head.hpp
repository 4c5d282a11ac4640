#pragma once

#include <algorithm>

#include "core/base/text.hpp"

namespace sbx::net {

struct HttpField {
  std::string name, value;

  bool is(std::string_view lower_case) const {
    return name.size() == lower_case.size() && to_lower(name) == lower_case;
  }
  bool is_framing() const { return is("content-length") || is("transfer-encoding"); }
};

struct HttpHead {
  std::string method, target;  // of a request
  int status = 0;              // of a response
  std::string reason;
  std::string version;
  std::vector<HttpField> fields;

  const HttpField* find(std::string_view lower_case) const {
    const auto found = std::ranges::find_if(fields, [&](const HttpField& one) { return one.is(lower_case); });
    return found == fields.end() ? nullptr : &*found;
  }
};

// For the log: without a query or a URL's login, which may be secret.
std::string recorded_path(std::string_view target);

// sbx's own answer to REQUEST, after which the connection closes.
std::string own_response(const HttpHead& request, int status, std::string_view type, std::string_view body);
// A 403 that says LINE, in the form that the client is likely to show.
std::string forbidding_response(const HttpHead& request, const std::string& line);

}  // namespace sbx::net
