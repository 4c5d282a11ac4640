#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "policy/risk/rule.hpp"

namespace sbx::judging {

// All that the tables say about one program.
struct Program {
  std::string_view name;  // without its directory or version: "python" for /usr/bin/python3.12
  std::vector<const Syntax*> syntaxes;
  std::vector<const Rule*> rules;

  bool is_known() const { return !rules.empty(); }
};

// The name points into PATH.
Program find_program(std::string_view path);

// Whether PATH is a bare name, or lies in a directory where the system keeps its programs.
bool is_system_program(std::string_view path);

// Whether PROGRAM takes the two subcommands for the same: `npm i` and `npm install`. WANTED may hold
// wildcards.
bool are_synonyms(std::string_view program, std::string_view wanted, std::string_view given);

std::span<const Area* const> all_areas();

}  // namespace sbx::judging
