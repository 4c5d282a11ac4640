#include "tests/support/fixture.hpp"

#include <set>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// The build directory may be closed to the ordinary user, so all run a copy.
class PublicBinary {
 public:
  PublicBinary() {
    const std::optional<std::string> binary = read_file(sbx_binary(), 1 << 30);
    if (!binary) throw system_error("read " + sbx_binary(), errno);
    ::umask(022);
    replace_file(directory_ / "sbx", *binary, 0755);
    ::chmod(directory().c_str(), 0755);
  }
  const std::string& directory() const { return directory_.path(); }

 private:
  TempDir directory_{"/var/tmp"};
};

std::string tools_directory() {
  static const PublicBinary binary;
  return binary.directory();
}

}  // namespace

Fixture::Fixture(User who) : tools_(tools_directory()), acting_(who), user(who) {
  launch.environment = {{"PATH", tools_ + ":/usr/local/bin:/usr/bin:/bin"},
                        {"HOME", home},
                        {"LANG", "C.UTF-8"},
                        {"TERM", "dumb"}};
  watched_directory() = root;
  enter(workspace);
  make_directories(other);
  write(home + "/.gitconfig",
        "[user]\nname = Tess Ter\nemail = tess@example.test\n[init]\ndefaultBranch = main\n");
}

Fixture::~Fixture() { end_descendants(); }

std::string Fixture::path(std::string_view name) const { return absolute_path(name, workspace); }

std::string Fixture::write(std::string_view name, std::string_view content, mode_t mode) const {
  std::string file = path(name);
  make_directories(std::string(parent_path(file)));
  replace_file(file, content, mode);
  return file;
}

std::string Fixture::program(std::string_view name, std::string_view script) const {
  return write(name, cat("#!/bin/sh\n", script, '\n'), 0755);
}

std::string Fixture::enter(std::string_view name) {
  make_directories(path(name));
  return launch.directory = path(name);
}

std::string Fixture::read(std::string_view name) const { return read_file(path(name), 1 << 26).value_or(""); }

bool Fixture::has(std::string_view name) const { return exists(path(name)); }

std::string Fixture::snapshot(std::string_view name) const {
  const std::string file = path(name);
  const auto status = link_status_of(file);
  if (!status) return "missing";
  std::string text =
      cat(base_name(file), ' ', status->st_mode, ' ', status->st_ino, ' ', status->st_mtim.tv_sec, '.',
          status->st_mtim.tv_nsec, ' ', S_ISREG(status->st_mode) ? read(file) : "", '\n');
  if (!S_ISDIR(status->st_mode)) return text;
  std::set<std::string> names;
  for (const DirectoryEntry& entry : list_directory(file)) names.insert(entry.name);
  for (const std::string& child : names) text += snapshot(join_path(file, child));
  return text;
}

Result Fixture::exec(const Strings& argv, std::string_view input) const {
  Process process(argv, launch);
  process.send(input);
  return process.finish();
}

void Fixture::set_up(const std::string& script) const {
  if (!outside(script).ok()) throw Error("the set-up failed");
}

void Fixture::repository(std::string_view name) const {
  const std::string readme = write(join_path(name, "README"), "text\n");
  set_up(cat("cd ", sh_word(parent_path(readme)), "; git init -q; git add .; git commit -qm first"));
}

Result Fixture::sbx(const Strings& arguments) const { return exec(Strings{"sbx"} + arguments); }

std::vector<Record> Fixture::audit() const {
  const Result listed = sbx({"audit", "--json", "--limit", "0"});
  if (!listed.ok()) throw Error("sbx audit failed");
  return Record::lines(listed.out);
}

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string sh_word(std::string_view text) { return cat('\'', replace_all(text, "'", "'\\''"), '\''); }

}  // namespace sbx::test
