#pragma once

#include <string>
#include <string_view>

// RFC 4180, one row for each event. No cell holds a control character, or starts a spreadsheet's formula.
namespace sbx {

std::string csv_header();
std::string csv_row(std::string_view record);

}  // namespace sbx
