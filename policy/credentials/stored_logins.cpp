#include "policy/credentials/stored_logins.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "policy/settings/formats.hpp"

namespace sbx {
namespace {

// By their keys, joined with dots.
using Settings = std::map<std::string, std::string>;

class LoginReader {
 public:
  LoginReader(const HomePaths& home, const SandboxSpec& spec) : home_(home), spec_(spec) {}

  std::vector<StoredLogin> logins;

  void read_netrc() {
    std::string text = read(".netrc");
    std::string host, user, password;
    const auto finish = [&] {
      if (!host.empty() && !password.empty())
        add(basic_login({.host = host}, user, password, path_), "curl and wget", {}).is_for_any_port = true;
      host = user = password = "";
    };
    for (std::string_view rest = text; !trim(rest).empty();) {
      const std::string word = take_word(rest);
      if (word.starts_with('#')) rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
      if (word == "macdef") rest.remove_prefix(std::min(rest.find("\n\n"), rest.size()));
      if (word == "machine" || word == "default") finish();
      if (std::string* field = word == "machine"    ? &host
                               : word == "login"    ? &user
                               : word == "password" ? &password
                                                    : nullptr)
        *field = take_word(rest);
    }
    finish();
  }

  void read_npmrc() {
    const Settings settings = settings_in(".npmrc");
    for (const auto& [key, written] : settings) {
      const std::size_t colon = key.rfind(':');
      if (!key.starts_with("//") || colon == std::string::npos) continue;
      const std::string registry = "https:" + key.substr(0, colon), name = key.substr(colon + 1),
                        value = with_variables(written);
      const Url url = urls_in(registry).at(0);
      const auto user = settings.find(key.substr(0, colon) + ":username");
      StoredLogin login = basic_login(url, user != settings.end() ? user->second : "",
                                      from_base64(value).value_or(""), path_);
      if (name != "_password") {
        login.authorization = cat(name == "_auth" ? "Basic " : "Bearer ", value);
        login.password = value;
      }
      if (!login.password.empty() && contains(std::array{"_authToken", "_auth", "_password"}, name))
        add(login, "npm", {"npm/", "pnpm/", "yarn/", "Bun/"});
    }
  }

  void read_pip() {
    for (const char* name : {".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"}) {
      for (const auto& [key, value] : settings_in(name)) add_urls(value, path_);
    }
    for (const auto& [name, value] : spec_.host_environment) {
      if ((name.starts_with("PIP_") || name.starts_with("UV_")) && mentions(name, "INDEX"))
        add_urls(value, '$' + name);
    }
  }

  void read_cargo() {
    Settings settings{{"registry.index", "https://crates.io/"}};
    for (const char* name : {".cargo/config.toml", ".cargo/config"}) settings.merge(settings_in(name));
    for (const char* name : {".cargo/config.toml", ".cargo/credentials", ".cargo/credentials.toml"}) {
      for (const auto& [key, token] : settings_in(name)) {
        const std::string table = key.substr(0, key.rfind('.'));
        const auto index = settings.find(table + ".index");
        if (!key.ends_with(".token") || index == settings.end()) continue;
        for (const Url& url : urls_in(index->second)) {
          StoredLogin& login = add(basic_login(url, "", token, path_), "cargo", {"cargo"});
          login.authorization = token;
          login.registry = table;
        }
      }
    }
  }

 private:
  static std::string take_word(std::string_view& rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    const bool is_quoted = rest.starts_with('"');
    rest.remove_prefix(is_quoted ? 1 : 0);
    std::string word;
    for (; !rest.empty() && !contains(std::string_view(is_quoted ? "\"" : " \t\r\n"), rest[0]);
         rest.remove_prefix(1)) {
      if (is_quoted && rest[0] == '\\' && rest.size() > 1) rest.remove_prefix(1);
      word += rest[0];
    }
    rest.remove_prefix(is_quoted && !rest.empty() ? 1 : 0);
    return word;
  }

  // One that a command wrote could name any of the caller's variables as its token.
  std::string read(std::string_view name) {
    path_ = real_path(home_.locate(name).value_or("")).value_or("");
    return spec_.files.is_writable(path_) || is_within(path_, spec_.place.workspace)
               ? ""
               : read_file(path_).value_or("");
  }

  Settings settings_in(std::string_view name) {
    Settings settings;
    rewrite_settings(name, read(name), [&settings](Strings keys, std::string_view value) {
      std::erase(keys, "");
      std::string& all = settings[join(keys, ".")];
      all = mentions(all, "://") ? cat(all, ' ', value) : std::string(value);
      return std::nullopt;
    });
    return settings;
  }

  std::string with_variables(std::string text) const {
    for (const auto& [name, value] : spec_.host_environment)
      text = replace_all(text, cat("${", name, '}'), value);
    return mentions(text, "${") ? "" : text;
  }

  StoredLogin& add(StoredLogin login, std::string_view tool, Strings clients) {
    login.tool = tool;
    login.clients = std::move(clients);
    return logins.emplace_back(std::move(login));
  }

  void add_urls(std::string_view text, const std::string& source) {
    for (const StoredLogin& login : logins_in_urls(text, source))
      add(login, "python", {"pip/", "uv/", "twine/"});
  }

  const HomePaths& home_;
  const SandboxSpec& spec_;
  std::string path_;  // of the file last read
};

}  // namespace

StoredLogin basic_login(const Url& url, std::string_view user, std::string_view password,
                        const std::string& source) {
  return {{.host = to_lower(url.host),
           .path = std::string(url.path),
           .source = source,
           .authorization = "Basic " + to_base64(cat(user, ':', password)),
           .password = std::string(password.empty() ? user : password)}};
}

std::vector<StoredLogin> logins_in_urls(std::string_view text, const std::string& source) {
  // A shorter name with no password is just a name.
  constexpr std::size_t shortest_token = 20;
  std::vector<StoredLogin> logins;
  for (const Url& url : urls_in(text)) {
    const std::string_view user = url.login.substr(0, url.login.find(':'));
    const std::string_view password = url.login.substr(std::min(user.size() + 1, url.login.size()));
    if (mentions(url.scheme, "http") && (!password.empty() || user.size() >= shortest_token))
      logins.push_back(basic_login(url, percent_decoded(user), percent_decoded(password), source));
  }
  return logins;
}

std::vector<StoredLogin> stored_logins(const HomePaths& home, const SandboxSpec& spec) {
  LoginReader reader(home, spec);
  reader.read_netrc();
  reader.read_npmrc();
  reader.read_pip();
  reader.read_cargo();
  return std::move(reader.logins);
}

}  // namespace sbx
