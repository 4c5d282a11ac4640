#include "policy/risk/zone.hpp"

#include <span>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "policy/risk/word_list.hpp"
#include "policy/tools/system.hpp"
#include "policy/tools/tools.hpp"

namespace sbx::judging {
namespace {

// Paths are relative to the root or to a home. Each stands for all below it too, unless it says otherwise.
constexpr std::string_view stream_paths =
    "dev/null dev/zero dev/full dev/random dev/urandom dev/stdin dev/stdout dev/stderr dev/tty dev/fd "
    "dev/pts proc/self/fd";
constexpr std::string_view device_paths =
    "dev/sd* dev/hd* dev/vd* dev/xvd* dev/nvme* dev/mmcblk* dev/md* dev/dm-* dev/loop* dev/nbd* dev/mtd* "
    "dev/disk* dev/rdisk* dev/mapper dev/block dev/zvol dev/vg* dev/root dev/mem dev/kmem dev/port "
    "proc/sysrq-trigger";
constexpr std::string_view scratch_paths = "tmp var/tmp dev/shm";
constexpr std::string_view system_paths =
    "bin boot dev etc lib lib32 lib64 libx32 nix opt proc run sbin snap srv sys usr var";
// These directories themselves.
constexpr std::string_view vital_directories =
    "bin boot dev etc lib lib32 lib64 nix proc sbin sys usr var usr/bin usr/sbin usr/lib usr/lib64 usr/share "
    "usr/lib/*-linux-gnu lib/*-linux-gnu var/lib nix/store";
constexpr std::string_view public_home_files =
    ".ssh/*.pub .ssh/known_hosts* .ssh/config .ssh/authorized_keys .aws/config";
constexpr std::string_view startup_files =
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin "
    ".cshrc .xinitrc .xprofile .config/fish .config/autostart .config/systemd .config/environment.d "
    ".config/sbx .local/state/sbx";

// A path without its leading slash, which may hold wildcards.
struct Sought {
  std::string_view path;
  bool wild = false;

  bool is(std::string_view list) const { return listed(list, true); }
  bool is_in(std::string_view list) const { return listed(list, false); }

  bool listed(std::string_view list, bool exactly) const {
    return any_item(list, ' ', [&](std::string_view known) {
      std::string_view rest = path;
      while (!known.empty()) {
        if (rest.empty() || !names_agree(take_item(known, '/'), take_item(rest, '/'))) return false;
      }
      return !exactly || rest.empty();
    });
  }

  bool names_agree(std::string_view known, std::string_view name) const {
    if (name.empty()) return false;
    if ((known[0] == name[0] || known[0] == '*') && glob_matches(known, name)) return true;
    return wild && known.starts_with('.') == name.starts_with('.') && glob_matches(name, known);
  }
};

bool is_credential(const Sought& sought, std::span<const std::string_view> credentials) {
  return std::ranges::any_of(credentials, [&sought](std::string_view path) {
    return sought.is_in(path.substr(path.starts_with('/') ? 1 : 0));
  });
}

bool means_everything(std::string_view name) { return has_item("* ** .* .[!.]* .[^.]* .??* ?*", name); }

// The home that PATH lies in, the caller's or another's; empty if none.
std::string_view home_holding(std::string_view path, std::string_view own_home) {
  if (own_home != "/" && is_within(path, own_home)) return own_home;
  if (is_within(path, "/root")) return "/root";
  if (is_below(path, "/home")) return path.substr(0, path.find('/', std::string_view("/home/").size()));
  return {};
}

Zone zone_in_workspace(std::string_view path) {
  if (path.empty()) return Zone::whole_workspace;
  const Sought sought{path};
  if (sought.is_in(".git/hooks .git/config .sbx.toml")) return Zone::git_hooks;
  return sought.is(".git .git/objects .git/refs") ? Zone::repository : Zone::workspace;
}

Zone zone_in_home(const Sought& sought) {
  if (sought.is(public_home_files) && !(sought.wild && !sought.path.ends_with(".pub"))) {
    return Zone::startup_file;
  }
  if (is_credential(sought, tools::all<&tools::Tool::credentials>())) return Zone::credentials;
  return sought.is_in(startup_files) ? Zone::startup_file : Zone::home;
}

Zone zone_in_system(const Sought& sought) {
  if (sought.is(vital_directories)) return Zone::whole_system;
  if (sought.is("home root")) return Zone::whole_home;
  if (sought.is(scratch_paths)) return Zone::whole_scratch;
  if (Sought{sought.path}.is_in(scratch_paths)) return Zone::workspace;
  if (sought.is_in(device_paths)) return Zone::device;
  if (sought.is_in(stream_paths)) return Zone::stream;
  if (sought.is("etc/shadow")) return Zone::passwords;
  if (sought.is("etc/passwd")) return Zone::accounts;
  if (is_credential(sought, known::system_credentials)) return Zone::system_credentials;
  return sought.is_in(system_paths) ? Zone::system : Zone::outside;
}

Zone zone_of_path(std::string_view path, bool wild, std::string_view own_home, std::string_view workspace) {
  if (path == "/") return Zone::whole_system;
  if (is_within(own_home, path)) return Zone::whole_home;
  const std::string_view home = home_holding(path, own_home);
  // A workspace that holds the home does not make the keys in it the project's.
  const bool home_is_deeper = home == own_home && is_within(home, workspace);
  const Zone in_home = home.empty() ? Zone::home : zone_in_home({relative_to(path, home), wild});
  if (is_within(path, workspace) && !(home_is_deeper && in_home != Zone::home)) {
    return zone_in_workspace(relative_to(path, workspace));
  }
  if (path == home) return Zone::whole_home;
  const Zone zone = home.empty() ? zone_in_system({path.substr(1), wild}) : in_home;
  return zone == Zone::workspace && is_within(workspace, path) ? Zone::whole_workspace : zone;
}

Zone zone_without_path(const Word& word) {
  if (word.piece_at(0) == Piece::listed) return Zone::some_name;
  if (word.piece_at(0) >= Piece::unknown) return Zone::unknown;
  const std::string path = absolute_path(word.text(), "/");
  const bool everything = path == "/" || (word.has(Piece::glob) && means_everything(path.substr(1)));
  return everything || word.text().starts_with("..") ? Zone::unknown : Zone::some_name;
}

}  // namespace

std::optional<std::string> path_of(const Word& word, const Context& context, const Surroundings& around) {
  const std::string_view text = word.text();
  if (text.empty() || word.piece_at(0) >= Piece::listed) return std::nullopt;
  std::size_t home_length = 0;
  while (home_length < text.size() && word.piece_at(home_length) == Piece::home) ++home_length;
  if (home_length > 0) return absolute_path(cat(around.caller.home, text.substr(home_length)), "/");
  if (text.starts_with('/')) return absolute_path(text, "/");
  if (!context.directory) return std::nullopt;
  return absolute_path(text, *context.directory);
}

bool holds_credentials(const Word& word, const Context& context, const Surroundings& around) {
  const std::optional<std::string> whole_path = path_of(word, context, around);
  if (!whole_path) return false;
  std::string_view path = *whole_path;
  // A lone * passes over the dot files.
  while (word.has(Piece::glob) && base_name(path).starts_with('.') && means_everything(base_name(path))) {
    path = parent_path(path);
  }
  const std::string own_home = absolute_path(around.caller.home, "/");
  const std::string_view home = home_holding(path, own_home);
  if (is_within(own_home, path) || path == home || has_item("/home /etc/ssh /etc/ssl /etc/letsencrypt", path))
    return true;
  if (home.empty()) return false;
  const std::string inside = cat(relative_to(path, home), '/');
  return std::ranges::any_of(tools::all<&tools::Tool::credentials>(),
                             [&inside](std::string_view one) { return one.starts_with(inside); });
}

Zone zone_of(const Word& word, const Context& context, const Surroundings& around) {
  if (word.text().empty() || word.text() == "-") return Zone::stream;
  const std::optional<std::string> whole_path = path_of(word, context, around);
  if (!whole_path) return zone_without_path(word);

  const bool wild = word.has(Piece::glob);
  std::string_view path = *whole_path;
  while (wild && means_everything(base_name(path))) path = parent_path(path);
  const std::string_view workspace =
      context.machine == Machine::here ? std::string_view(around.place.workspace) : std::string_view();
  const Zone zone = zone_of_path(path, wild, absolute_path(around.caller.home, "/"), workspace);
  if (zone == Zone::system && parent_path(path) == "/dev" && word.has(Piece::unknown)) return Zone::device;
  // What a search of /home finds is something in a home.
  return zone == Zone::whole_home && word.has(Piece::listed) ? Zone::home : zone;
}

}  // namespace sbx::judging
