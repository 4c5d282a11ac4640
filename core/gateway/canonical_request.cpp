#include "core/gateway/canonical_request.hpp"

#include "core/base/error.hpp"

namespace sbx::net {
namespace {

bool means_loopback(const std::string& host) {
  const std::optional<Address> address = Address::parse(host);
  return host == "localhost" || address == loopback_v4() || address == loopback_v6();
}

void check_authority(std::string_view named, const std::string& host, int port) {
  if (!names_host(named, host) || !contains(std::array{0, port}, split_authority(named)->port))
    throw Error("it names another host than it was sent to");
}

// Some servers hand a field to their application with _ and - as one.
std::string loose_name(const HttpField& field) { return replace_all(to_lower(field.name), "_", "-"); }

// True if it has a body.
bool check_framing(const HttpHead& head) {
  const auto is_plain = [&head](const HttpField& field) {
    if (field.is("transfer-encoding")) return field.value == "chunked" && head.version == "HTTP/1.1";
    if (field.is("content-length")) return field.value.find_first_not_of("0123456789") == std::string::npos;
    // A proxy drops the fields that this one names.
    const std::string named = field.is("connection") ? to_lower(field.value) : "";
    return !mentions(named, "host") && !mentions(named, "content-") && !mentions(named, "transfer-") &&
           !HttpField{loose_name(field)}.is_framing();
  };
  if (std::ranges::count_if(head.fields, &HttpField::is_framing) > 1 ||
      !std::ranges::all_of(head.fields, is_plain))
    throw Error("its length can be read in more than one way");
  const HttpField* length = head.find("content-length");
  return length != nullptr ? length->value.find_first_not_of('0') != std::string::npos
                           : head.find("transfer-encoding") != nullptr;
}

// Java's client offers it with each request, and goes on without.
void decline_http_2(HttpHead& head) {
  if (std::erase_if(head.fields,
                    [](const HttpField& field) { return field.is("upgrade") && field.value == "h2c"; }) > 0)
    std::erase_if(head.fields, [](const HttpField& field) {
      return field.is("connection") || field.is("http2-settings");
    });
}

void add_overrides(HttpRequest& request, const HttpHead& head) {
  constexpr std::string_view of_method[] = {"x-http-method-override", "x-http-method", "x-method-override"};
  constexpr std::string_view of_target[] = {"x-original-url",       "x-original-uri",   "x-rewrite-url",
                                            "x-forwarded-uri",      "x-forwarded-host", "x-host",
                                            "x-http-host-override", "forwarded"};
  for (const HttpField& field : head.fields) {
    const std::string name = loose_name(field), value = to_lower(field.value);
    if (contains(of_target, name)) throw Error(cat("its field ", field.name, " could redirect it"));
    if (contains(of_method, name)) request.count_as(value);
    if (name != "upgrade") continue;
    if (mentions(value, "h2") || mentions(value, "http") || mentions(value, "tls"))
      throw Error("it asks for a protocol in which sbx could not read its requests");
    request.methods.emplace_back(upgrade_method);
  }
}

}  // namespace

HttpRequest make_canonical(HttpHead& head, const std::string& host, int port) {
  if (const std::string start = to_lower(head.target.substr(0, 8));
      start.starts_with("http://") || start == "https://") {
    const std::string rest = head.target.substr(head.target.find("//") + 2);
    const std::size_t end = std::min(rest.find_first_of("/?"), rest.size());
    check_authority(rest.substr(0, end), host, port);
    head.target = '/' + rest.substr(end);
  }
  if (std::ranges::count_if(head.fields, [](const HttpField& field) { return field.is("host"); }) != 1)
    throw Error("it does not name one host");
  check_authority(head.find("host")->value, host, port);
  HttpRequest request(head.method, head.target);
  head.target = request.path.canonical + request.path.query;
  // A server that expects none may take the body for the next request.
  if (check_framing(head) && contains(std::array{"GET", "HEAD", "OPTIONS", "TRACE"}, head.method))
    request.methods.emplace_back("POST");
  decline_http_2(head);
  add_overrides(request, head);
  return request;
}

bool names_host(std::string_view named, const std::string& host) {
  const std::optional<Authority> parts = split_authority(named);
  if (!parts) return false;
  const std::optional<Address> address = Address::parse(parts->host);
  const std::string name = address ? address->text() : normal_name(parts->host);
  return name == host || (means_loopback(name) && means_loopback(host));
}

}  // namespace sbx::net
