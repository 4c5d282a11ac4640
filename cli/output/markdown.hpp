#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

// Tables in GitHub's Markdown.
namespace sbx::markdown {

// Any bytes as a cell that shows them, and in which nothing is markup or a link.
std::string code_cell(std::string_view text);
std::string row(const Strings& cells);
std::string heading_rows(const Strings& headings);

}  // namespace sbx::markdown
