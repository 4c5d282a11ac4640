#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/model/risk.hpp"

// The rows of the tables in rules/, and their index, which the compiler builds.
namespace sbx::judging {

class Call;

struct Hazard {
  std::string_view id;  // stable: records and scripts rely on it
  Risk level;
  std::string_view reason;
};

// How a program reads its arguments.
struct Syntax {
  enum Trait : unsigned {
    verbs = 1U << 0,          // its first operands are subcommands, each of which answers --help
    globals_first = 1U << 1,  // its own options end at the subcommand
    whole_words = 1U << 2,    // -abc is one option
    dashless = 1U << 3,       // a first word without a dash is a bundle of options
    runner = 1U << 4,         // what it runs is a tool of the project
    remote = 1U << 5,         // what it runs, it runs on another machine
    container = 1U << 6,      // or in a container
    client = 1U << 7,         // of a service: subcommands that no rule names count as an unknown client's do
  };

  std::string_view programs;    // "rm unlink"
  std::string_view subcommand;  // "compose exec|run"; empty for the program itself
  // "-f|--force -n= -o|--output=replace -i=?": the spellings of each option. With "=" it takes a value,
  // whose role (role.hpp) may follow; with "=?" it takes one only in the same word.
  std::string_view options;
  // The role of each operand after the subcommand. One with a star takes as many as the others leave.
  std::string_view operands = "read*";
  unsigned traits = 0;
  void (*inspect)(Call&) = nullptr;  // for what no table can say
};

// Of a program's rules, the first that holds applies.
struct Rule {
  std::string_view programs;
  // Terms that must all hold. Each may list choices with "|", and use wildcards.
  //   push      the next operand           -f  --mode=x   an option, in any spelling
  //   ... rm    this or a later operand    !-f  !rm       no such option, no such operand from here on
  //   $         no operand is left         --             the separator was given
  //   &rm       this and each later operand
  std::string_view when;
  const Hazard& hazard;
  std::string_view operands = {};  // replaces the roles that the syntax gives
};

struct NameKey {
  std::uint32_t hash = 0;
  std::uint32_t row = 0;
};

constexpr std::uint32_t hash_name(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(c);
  return hash;
}

template <const auto& rows>
consteval std::size_t count_names() {
  std::size_t count = 0;
  for (const auto& row : rows) {
    ++count;
    for (const char c : row.programs) count += c == ' ' ? 1 : 0;
  }
  return count;
}

template <const auto& rows>
consteval auto index_names() {
  std::array<NameKey, count_names<rows>()> keys{};
  NameKey* key = keys.data();
  for (std::uint32_t row = 0; row < std::size(rows); ++row) {
    const char* start = rows[row].programs.data();
    const char* const end = start + rows[row].programs.size();
    for (const char* at = start; start < end; ++at) {
      if (at != end && *at != ' ') continue;
      *key++ = {hash_name({start, at}), row};
      if (at == end) break;
      start = at + 1;
    }
  }
  std::sort(keys.begin(), keys.end(),
            [](NameKey a, NameKey b) { return a.hash != b.hash ? a.hash < b.hash : a.row < b.row; });
  return keys;
}

template <const auto& rows>
inline constexpr auto name_index = index_names<rows>();

template <typename Row>
struct Table {
  std::span<const Row> rows;
  std::span<const NameKey> keys;
};

struct Area {
  Table<Syntax> syntaxes;
  Table<Rule> rules;
};

template <const auto& syntaxes, const auto& rules>
inline constexpr Area area_of{{syntaxes, name_index<syntaxes>}, {rules, name_index<rules>}};

}  // namespace sbx::judging
