#include "core/net/request_path.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"

namespace sbx::net {
namespace {

// Goes back only to the last star, which is enough, and keeps the time within the product of the lengths.
template <typename Sequence, typename IsStar, typename Matches>
bool matches_with_stars(const Sequence& pattern, const Sequence& items, IsStar is_star, Matches matches) {
  std::size_t at = 0, after_star = 0, retry = 0;
  for (std::size_t item = 0; item < items.size();) {
    if (at < pattern.size() && is_star(pattern[at])) {
      after_star = ++at;
      retry = item;
    } else if (at < pattern.size() && matches(pattern[at], items[item])) {
      ++at;
      ++item;
    } else if (after_star != 0) {
      at = after_star;
      item = ++retry;
    } else {
      return false;
    }
  }
  return std::all_of(pattern.begin() + static_cast<std::ptrdiff_t>(at), pattern.end(), is_star);
}

bool segments_match(const Strings& pattern, const Strings& segments) {
  return matches_with_stars(
      pattern, segments, [](const std::string& one) { return one == "**"; },
      // The empty segment after a last slash is the directory itself.
      [](const std::string& one, const std::string& segment) {
        return segment.empty() ? one.empty() : wildcard_matches(one, segment);
      });
}

// RFC 3986, section 2.3.
bool is_unreserved(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(std::string_view("-._~"), c);
}

// Other escapes stay as they are written, since they may mean something else than their byte.
std::string with_normal_escapes(std::string_view path) {
  std::string normal;
  for (std::size_t at = 0; at < path.size(); ++at) {
    const char c = path[at];
    if (c != '%') {
      const bool is_plain = is_unreserved(c) || contains(std::string_view("/:@!$&'()*+,;=[]|^"), c);
      normal += is_plain ? std::string(1, c) : '%' + to_hex({&c, 1});
      continue;
    }
    const std::string_view escape = path.substr(at, 3);
    const std::string byte = percent_decoded(escape);
    if (escape.size() != 3 || byte.size() != 1) throw Error("its path has a % that is not an escape");
    normal += is_unreserved(byte[0]) ? std::string_view(byte) : escape;
    at += 2;
  }
  return normal;
}

Strings lenient_segments(std::string path) {
  constexpr int most_encodings = 3;
  for (int round = 0; path != percent_decoded(path); ++round) {
    if (round == most_encodings) throw Error("its path is encoded too many times");
    path = percent_decoded(path);
  }
  if (!is_utf8(path) || std::ranges::any_of(path, [](unsigned char c) { return c < ' '; }))
    throw Error("its path has a control character, or is not UTF-8");
  std::ranges::replace(path, '\\', '/');
  Strings segments;
  bool has_ended = false;
  for (const std::string_view whole : split(path, '/')) {
    const std::string_view name = whole.substr(0, whole.find_first_of(";?#"));
    // Windows drops the dots and spaces that end a name.
    if (name.starts_with('.') && name.find_first_not_of(". ") == std::string_view::npos)
      throw Error("its path hides a dot segment");
    if (has_ended) continue;
    if (!segments.empty() && segments.back().empty()) segments.pop_back();
    segments.emplace_back(name);
    has_ended = whole.find_first_of("?#") != std::string_view::npos;
  }
  return segments;
}

}  // namespace

RequestPath::RequestPath(std::string_view target) {
  if (!target.starts_with('/') || contains(target, '#')) throw Error("its target is not a path");
  query = target.substr(std::min(target.find('?'), target.size()));
  const std::string normal = with_normal_escapes(target.substr(0, target.size() - query.size()));
  Strings segments;
  bool is_directory = false;
  for (const std::string_view segment : split(normal, '/')) {
    is_directory = segment.empty() || segment == "." || segment == "..";
    if (segment == ".." && !segments.empty()) segments.pop_back();
    // Further in, a doubled slash may be part of a name. At the start, some servers take what follows for a
    // host.
    if (segment.empty() ? !segments.empty() : !is_directory) segments.emplace_back(segment);
  }
  if (segments.empty() || (is_directory && !normal.ends_with('/'))) segments.emplace_back();
  canonical = '/' + join(segments, "/");
  for (const std::string& segment : segments) literal.push_back(percent_decoded(segment));
  lenient = lenient_segments(canonical);
}

bool RequestPath::matches(const RequestPath& request) const {
  return segments_match(literal, request.literal) && segments_match(lenient, request.lenient);
}

bool wildcard_matches(std::string_view pattern, std::string_view text) {
  return matches_with_stars(
      pattern, text, [](char c) { return c == '*'; }, std::equal_to());
}

}  // namespace sbx::net
