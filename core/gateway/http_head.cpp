#include "core/gateway/http_head.hpp"

#include <nlohmann/json.hpp>
#include "core/base/escape.hpp"
#include "core/base/json.hpp"

namespace sbx::net {

std::string recorded_path(std::string_view target) {
  constexpr std::size_t longest = 1000;
  std::string_view path = target.substr(0, target.find_first_of("?#"));
  if (!path.starts_with('/') && mentions(path, "//"))
    path.remove_prefix(std::min(path.find('/', path.find("//") + 2), path.size()));
  return std::string(path.substr(0, longest));
}

std::string own_response(const HttpHead& request, int status, std::string_view type, std::string_view body) {
  return cat("HTTP/1.1 ", status, " Blocked by sbx\r\nContent-Type: ", type,
             "\r\nContent-Length: ", body.size(), "\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
             request.method == "HEAD" ? "" : body);
}

std::string forbidding_response(const HttpHead& request, const std::string& line) {
  const std::string text = "sbx: " + printable(line);
  const bool speaks_json = std::ranges::any_of(request.fields, [](const HttpField& field) {
    return (field.is("accept") || field.is("content-type")) && mentions(field.value, "json");
  });
  // npm shows the first, and the forges' clients the second.
  return speaks_json ? own_response(request, 403, "application/json",
                                    to_json_line({{"error", text}, {"message", text}}) + '\n')
                     : own_response(request, 403, "text/plain; charset=utf-8", text + '\n');
}

}  // namespace sbx::net
