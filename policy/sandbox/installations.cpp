#include "policy/sandbox/installations.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "core/sys/program.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

// What an installation keeps beside its bin.
constexpr std::string_view installed_parts[] = {"include", "lib", "lib32", "lib64", "libexec", "share"};
// A directory with one of these is an installation through and through: a venv, conda, Go, a JDK, Maven.
constexpr std::string_view installation_marks[] = {"pyvenv.cfg", "conda-meta", "pkg/tool", "jmods",
                                                   "bin/m2.conf"};

bool is_systems(std::string_view program) { return is_within(program, "/usr") || is_within(program, "/bin"); }

std::string interpreter_of(const std::string& file) {
  std::array<char, 256> start{};
  const Fd script(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (::read(script.get(), start.data(), start.size() - 1) < 3 || start[0] != '#' || start[1] != '!')
    return {};
  const std::string_view line = trim(&start[2]);
  return std::string(line.substr(0, line.find_first_of(" \t\n")));
}

class Installations {
 public:
  explicit Installations(const Extras& extras) : extras_(extras), view_(extras.view) {}

  void add_directory(std::string_view spelled) {
    // The one system directory that people fill by hand.
    const bool is_local = spelled == "/usr/local/bin";
    if (!spelled.starts_with('/')) return;
    const ResolvedPath directory = view_.resolve(spelled);
    // What is shown whole needs nothing more.
    if (!is_local && view_.covers(parent_path(directory.path))) return;
    if (!view_.covers(directory.path) || view_.grants_write(directory.path)) return;
    if (!is_local) add_installation_of(directory.path);
    // A command may have put links there, in a run of that project.
    if (!is_local && lies_in_project(directory.path)) return;
    for (const DirectoryEntry& entry : list_directory(directory.path)) {
      const std::string path = join_path(directory.path, entry.name);
      if (entry.type == DT_REG && !is_local) add_interpreter_of(path);
      if (entry.type != DT_LNK) continue;
      const std::string target = absolute_path(read_link(path).value_or(""), directory.path);
      if (!is_within(target, is_local ? "/usr" : directory.path)) add_program(path);
    }
  }

  void add_program(const std::string& path) {
    if (!path.starts_with('/') || !programs_.insert(path).second) return;
    const ResolvedPath file = view_.resolve(path);
    if (!S_ISREG(file.mode) || view_.grants_write(file.path)) return;
    const bool is_new = !view_.covers(file.path);
    if ((is_new && ::access(file.path.c_str(), X_OK) != 0) || !extras_.offer(file)) return;
    // A venv's python is a link to the system's.
    for (const Link& link : file.links) {
      if (base_name(parent_path(link.path)) == "bin")
        add_installation_of(std::string(parent_path(link.path)));
    }
    // Such as zig-0.13/zig. Any other directory may merely hold a script.
    const std::string_view directory = parent_path(file.path);
    if (directory.ends_with("bin") || mentions(directory, "/node_modules/") ||
        base_name(directory).starts_with(base_name(file.path)))
      add_installation_of(std::string(directory));
    if (is_new && !lies_in_project(std::string(parent_path(file.path)))) add_interpreter_of(file.path);
  }

  void add_interpreter_of(const std::string& script) {
    const std::string interpreter = interpreter_of(script);
    if (!is_systems(interpreter)) add_program(interpreter);
  }

  bool lies_in_project(std::string directory) const {
    for (; !is_within(extras_.home.real(), directory); directory = parent_path(directory)) {
      if (exists(join_path(directory, ".git"))) return true;
    }
    return false;
  }

 private:
  void add_installation_of(const std::string& programs) {
    if (const std::size_t at = programs.find("/node_modules/"); at != std::string::npos) {
      extras_.offer(programs.substr(0, at) + "/node_modules");
      return;
    }
    const std::string prefix(contains(std::array{"bin", "sbin"}, base_name(programs)) ? parent_path(programs)
                                                                                      : programs);
    if (view_.covers(prefix) || is_within(extras_.home.real(), prefix) || !prefixes_.insert(prefix).second)
      return;
    Strings names;
    for (DirectoryEntry& entry : list_directory(prefix)) names.push_back(std::move(entry.name));
    const auto is_there = [&](std::string_view mark) {
      return contains(names, mark.substr(0, mark.find('/'))) && exists(join_path(prefix, mark));
    };
    const auto is_marker = [](const std::string& name) {
      return name == ".git" || contains(tools::all<&tools::Tool::markers>(), name);
    };
    const bool is_project = std::ranges::any_of(names, is_marker);
    // Flutter is installed as a checkout.
    if ((is_project ? is_there("bin/cache/dart-sdk") : std::ranges::any_of(installation_marks, is_there)) &&
        extras_.offer(prefix))
      return;
    if (is_project || lies_in_project(prefix)) return;
    for (const std::string_view part : installed_parts) {
      if (contains(names, part)) extras_.offer(join_path(prefix, part));
    }
  }

  const Extras& extras_;
  ViewBuilder& view_;
  std::set<std::string> programs_, prefixes_;
};

}  // namespace

void add_installations(const Extras& extras, const SandboxSpec& spec) {
  Installations installations(extras);
  const std::string search_path = search_path_of(spec.environment);
  for (const std::string_view directory : split(search_path, ':')) installations.add_directory(directory);

  const std::string program = find_program(spec.argv.front(), search_path, spec.place.directory).value_or("");
  if (is_systems(program)) return;
  installations.add_program(program);
  const ResolvedPath file = extras.view.resolve(program.empty() ? "/" : program);
  if (!extras.view.grants_write(file.path) &&
      !installations.lies_in_project(std::string(parent_path(file.path))))
    installations.add_interpreter_of(file.path);
}

}  // namespace sbx
