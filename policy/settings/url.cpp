#include "policy/settings/url.hpp"

#include "core/redact/spans.hpp"

namespace sbx {
namespace {

// People leave slashes in passwords. After a slash, though, an @ starts the scope of an npm package.
std::size_t login_length(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const std::size_t last = rest.substr(0, rest.find("/@")).rfind('@');
  // As in "host.test:8443/a@b", where what follows is no host's name.
  const std::string_view after = rest.substr(last + 1, rest.find('/', last + 1) - last - 1);
  const bool is_in_path = mentions(authority.substr(0, authority.find(':')), ".") &&
                          after.find_first_of(".:") == std::string_view::npos;
  if (last != std::string_view::npos && !is_in_path && !authority.starts_with('[') &&
      mentions(authority, ":") && !mentions(authority, "@") && !mentions(rest.substr(0, last), "?"))
    return last;
  const std::size_t plain = authority.rfind('@');
  // A password may end in a slash, too.
  const std::string_view port = authority.substr(std::min(authority.find(':'), authority.size() - 1) + 1);
  return plain == std::string_view::npos && !authority.starts_with('[') &&
                 !std::ranges::all_of(port, ascii::is_digit)
             ? rest.find('@')
             : plain;
}

}  // namespace

std::vector<Url> urls_in(std::string_view text) {
  std::vector<Url> urls;
  for (std::size_t from = 0, mark = 0; (mark = text.find("://", from)) != std::string_view::npos;) {
    std::size_t begin = mark, end = std::min(text.find_first_of(" \t\r\n\"<>", mark), text.size());
    while (begin > from && (ascii::is_alphanumeric(text[begin - 1]) || text[begin - 1] == '+')) --begin;
    // Go lists its proxies so.
    for (const char* next : {",http", "|http", ",direct", ",off"})
      end = std::min(end, text.substr(0, end).find(next, mark));
    Url url{text.substr(begin, end - begin), text.substr(begin, mark - begin)};
    std::string_view rest = text.substr(mark + 3, end - mark - 3);
    if (const std::size_t length =
            rest.starts_with('/') || rest.empty() ? std::string_view::npos : login_length(rest);
        length != std::string_view::npos) {
      url.login = rest.substr(0, length);
      rest.remove_prefix(length + 1);
    }
    url.query = rest.substr(std::min(rest.find_first_of("?#"), rest.size()));
    rest.remove_suffix(url.query.size());
    url.host = rest.substr(0, rest.find('/'));
    url.path = rest.substr(url.host.size());
    urls.push_back(url);
    from = end;
  }
  return urls;
}

}  // namespace sbx
