#include "policy/risk/program.hpp"

#include "core/base/path.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr std::array areas{&build_area, &cloud_area,  &container_area, &database_area,
                           &file_area,  &git_area,    &network_area,   &package_area,
                           &shell_area, &system_area, &text_area};

constexpr std::string_view program_directories =
    "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /usr/lib/git-core /usr/libexec/git-core "
    "/snap/bin /run/current-system/sw/bin /run/wrappers/bin /home/linuxbrew/.linuxbrew/bin";

// Only these lose a version from their name: `ls2` is not ls.
constexpr std::string_view versioned_programs =
    "python pypy pip ruby gem perl php lua node gcc g++ clang clang++ clang-format clang-tidy gpg sqlite dnf "
    "ksh";

struct Synonyms {
  std::string_view programs;
  std::string_view subcommands;
};

constexpr Synonyms synonyms[] = {
    {"npm pnpm bun yarn", "install i add"},
    {"npm pnpm bun yarn", "uninstall remove rm un r"},
    {"npm pnpm bun yarn", "update up upgrade"},
    {"npm pnpm", "run run-script"},
    {"npm pnpm", "test t"},
    {"npm bun", "exec x"},
    {"cargo", "build b"},
    {"cargo", "run r"},
    {"cargo", "test t"},
    {"git", "add stage"},
    {"docker podman nerdctl", "rm remove"},
    {"helm", "uninstall delete del un"},
    {"kubectl oc", "namespace namespaces ns"},
    {"kubectl oc", "pod pods po"},
    {"kubectl oc", "deployment deployments deploy"},
    {"kubectl oc", "service services svc"},
    {"kubectl oc", "secret secrets"},
    {"kubectl oc", "node nodes no"},
    {"pulumi", "destroy down"},
    {"brew", "uninstall remove rm"},
    {"dnf yum", "remove erase"},
};

std::string_view family_name(std::string_view name) {
  if (name.starts_with("mkfs.") || name.starts_with("fsck.") || name.starts_with("nc.")) {
    return name.substr(0, name.find('.'));
  }
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  return stem != name && has_item(versioned_programs, stem) ? stem : name;
}

template <typename Row>
void collect_rows(const Table<Row>& table, std::string_view name, std::vector<const Row*>& rows) {
  const std::uint32_t hash = hash_name(name);
  auto key = std::partition_point(table.keys.begin(), table.keys.end(),
                                  [hash](NameKey other) { return other.hash < hash; });
  for (; key != table.keys.end() && key->hash == hash; ++key) {
    const Row& row = table.rows[key->row];
    if (has_item(row.programs, name)) rows.push_back(&row);
  }
}

}  // namespace

Program find_program(std::string_view path) {
  Program program{family_name(base_name(path))};
  for (const Area* area : areas) {
    collect_rows(area->syntaxes, program.name, program.syntaxes);
    collect_rows(area->rules, program.name, program.rules);
  }
  return program;
}

// The directory is compared as written: after a symbolic link, ".." may lead anywhere.
bool is_system_program(std::string_view path) {
  return path.find('/') == std::string_view::npos || has_item(program_directories, parent_path(path));
}

bool are_synonyms(std::string_view program, std::string_view wanted, std::string_view given) {
  return std::any_of(std::begin(synonyms), std::end(synonyms), [&](const Synonyms& row) {
    const auto is_wanted = [wanted](std::string_view name) { return glob_matches(wanted, name); };
    return has_item(row.programs, program) && has_item(row.subcommands, given) &&
           any_item(row.subcommands, ' ', is_wanted);
  });
}

std::span<const Area* const> all_areas() { return areas; }

}  // namespace sbx::judging
