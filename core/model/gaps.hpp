#pragma once

#include <span>
#include <vector>

#include "core/model/backend.hpp"

namespace sbx {

// Collects a backend's gaps by id; their words are kept in one table.
class GapList {
 public:
  // ORIGIN is that of the setting which needs it. WHAT names that setting for a refusal.
  void add(std::string_view id, const Origin& origin = {}, const std::string& what = {});
  void add_network_gaps(const SandboxSpec& spec, std::string_view backend);

  std::vector<Gap> take() { return std::move(gaps_); }

 private:
  std::vector<Gap> gaps_;
};

std::span<const Gap> all_gaps();

}  // namespace sbx
